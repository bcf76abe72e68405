// Takes a checkpoint as a real source does, and leaves the stream to a script.
#include "base/process.h"
#include "cli/resume.h"

int main(int argc, char** argv) {
  using namespace binlog;
  Command command{"stand-in-source", "Run a script with $REVISION and $OFFSET of a checkpoint."};
  ResumeFlags resume_flags;
  resume_flags.add_to(command);
  std::string script;
  command.option("SCRIPT", script, "For bash").required();
  command.action([&] {
    const ResumeState resume = resume_flags.acquire().value_or(ResumeState{});
    const uint64_t offset = resume.position.file.value_or(FilePosition{}).offset;
    const ProcessOptions options{.environment = {{"REVISION", std::to_string(resume.revision)},
                                                 {"OFFSET", std::to_string(offset)}}};
    throw ExitStatus{Process{{"bash", "-c", script}, options}.wait()};
  });
  return command.run(argc, argv);
}
