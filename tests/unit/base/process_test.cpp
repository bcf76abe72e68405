#include "base/process.h"

#include <csignal>

#include "base/pipeline.h"
#include "helpers/expect.h"

namespace binlog {
namespace {

using Stream = ProcessOptions::Stream;

std::string output_of(Process& process) {
  return read_file("/dev/fd/" + std::to_string(process.output().get()), 1 << 20);
}

Pipeline::Outcome outcome_of(Pipeline& pipeline) {
  while (true) {
    if (const auto& outcome = pipeline.outcome()) return *outcome;
    wait_readable(pipeline.shell().exit_fd(), Pipeline::kTendInterval);
    pipeline.tend();
  }
}

Pipeline::Outcome outcome_of(const std::string& command) {
  Pipeline pipeline{command, {.input = Stream::kNull}};
  return outcome_of(pipeline);
}

TEST(Process, HasPipesAnEnvironmentAndAStatus) {
  Process child{{"sh", "-c", "cat; echo \"$ADDED ${HOME-none}\"; exit 3"},
                {.input = Stream::kPipe,
                 .output = Stream::kPipe,
                 .environment = {{"ADDED", "yes"}, {"HOME", std::nullopt}}}};
  write_all(child.input().get(), "in ", "child");
  EXPECT_FALSE(child.status());
  child.input().close();
  EXPECT_EQ(output_of(child), "in yes none\n");
  EXPECT_EQ(child.wait(), 3);
}

TEST(Process, NamesAProgramThatIsMissing) {
  EXPECT_ERROR(Process{{"no-such-program"}}, "cannot start no-such-program: No such file");
}

TEST(Process, KillsItsWholeGroup) {
  Process child{{"sh", "-c", "(sleep 600 &); timeout 600 sh -c 'echo; exec sleep 600'; :"},
                {.output = Stream::kPipe, .own_group = true}};
  while (!wait_readable(child.output().get(), kForever)) continue;
  EXPECT_TRUE(child.kill(Duration{60'000}));
  EXPECT_EQ(describe_status(child.wait()), "was killed by SIGKILL");
}

TEST(Process, QuotedTextStaysText) {
  const std::string text = "it's $(x) `y` \\ \"z\"\n";
  Process child{{"sh", "-c", "printf %s " + shell_quote(text)}, {.output = Stream::kPipe}};
  EXPECT_EQ(output_of(child), text);
}

TEST(Pipeline, NamesStagesButNoArgumentOrAssignment) {
  using testing::ElementsAre;
  EXPECT_THAT(stage_names("/opt/a -p'x|y' |\n  b \"|\" $(c | d) \\| | PW=secret e\n"),
              ElementsAre("a", "b", ""));
  EXPECT_THAT(stage_names("cd x && a | b; c | { d; e; }"), ElementsAre("c", ""));
}

TEST(Pipeline, SaysWhichStageFailed) {
  EXPECT_EQ(outcome_of("true | true").status, 0);
  EXPECT_EQ(outcome_of("yes | false | cat").failure, "stage 2 of 3 (false) exited with status 1");
  EXPECT_TRUE(outcome_of("true | no-such-program 2>/dev/null").is_misuse);
  EXPECT_TRUE(outcome_of("(exit 75) | false").is_transient);
  EXPECT_EQ(outcome_of("exit 4").failure, "the command exited with status 4");
}

TEST(Pipeline, EndsWhenAStageDiesWhileTheOthersIdle) {
  EXPECT_EQ(outcome_of("sleep 600 | false").failure, "stage 2 of 2 (false) exited with status 1");
}

TEST(Pipeline, KeepsTheCommandOutOfTheShellsMessages) {
  testing::internal::CaptureStderr();
  EXPECT_EQ(outcome_of("true secret | sh -c 'kill -9 $$'").failure,
            "stage 2 of 2 (sh) was killed by SIGKILL");
  EXPECT_ERROR(Pipeline::check_syntax("a secret | | b"), "not valid bash");
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::Not(testing::HasSubstr("secret")));
}

}  // namespace
}  // namespace binlog
