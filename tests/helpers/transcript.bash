# Transcripts: text files of comments, "$ COMMAND" lines, and after each its stdout, its stderr,
# and "[STATUS]" if it fails. Load after common.bash.

# check_transcript FILE: runs the commands in the file's folder and compares. With UPDATE=1 in the
# environment, it rewrites the file instead.
check_transcript() {
  local got=$BATS_TEST_TMPDIR/transcript line
  while IFS= read -r line; do
    [[ $line == '$ '* || $line == '#'* || -z $line ]] || continue
    printf '%s\n' "$line"
    [[ $line == '$ '* ]] || continue
    (cd "${1%/*}" && TZ=UTC bash -o pipefail -c "${line:2}" </dev/null 2>"$got.stderr") ||
      echo "[$?]" >>"$got.stderr"
    cat "$got.stderr"
  done <"$1" >"$got"
  [[ -z ${UPDATE:-} ]] || cp "$got" "$1"
  diff -u "$1" "$got"
}
