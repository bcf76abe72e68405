complete -c binlog-undo -l help -d 'Print help'
complete -c binlog-undo -l version -d 'Print the version'
