// Written on posix_spawn because the subprocess libraries that distributions ship kill one process, not its group, and
// so leave a script's data-loader workers behind.
#include "platform/process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <mutex>
#include <string_view>
#include <system_error>
#include <thread>
#include <utility>

#include "platform/process_group.h"

namespace gpucheck::platform {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

class Pipe {
public:
    Pipe() {
        if (::pipe(ends_.data()) != 0) return;
        for (const int end : ends_) ::fcntl(end, F_SETFD, FD_CLOEXEC);
    }
    Pipe(const Pipe&) = delete;
    Pipe& operator=(const Pipe&) = delete;
    ~Pipe() {
        close_reader();
        close_writer();
    }

    int reader() const { return ends_[0]; }
    int writer() const { return ends_[1]; }
    void close_reader() { close(ends_[0]); }
    void close_writer() { close(ends_[1]); }

private:
    static void close(int& end) {
        if (end >= 0) ::close(end);
        end = -1;
    }

    std::array<int, 2> ends_{-1, -1};
};

/// The child's three standard streams. We hold on to the reading end of its input, so that writing to a child that
/// has gone raises no SIGPIPE.
struct Streams {
    Pipe input;
    Pipe output;
    Pipe errors;

    bool opened() const { return input.reader() >= 0 && output.reader() >= 0 && errors.reader() >= 0; }
};

std::vector<std::string> environment_of(const Command& command) {
    auto variables = environment();
    for (const auto& [name, value] : command.environment) {
        variables.erase(name);
        if (value) variables.emplace(name, *value);
    }
    std::vector<std::string> entries;
    entries.reserve(variables.size());
    for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));
    return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
    std::vector<char*> pointers;
    pointers.reserve(strings.size() + 1);
    for (std::string& text : strings) pointers.push_back(text.data());
    pointers.push_back(nullptr);
    return pointers;
}

/// Returns 0 or an `errno`.
int spawn(std::string program, const Command& command, const Streams& streams, pid_t& child) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, streams.input.reader(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, streams.output.writer(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, streams.errors.writer(), STDERR_FILENO);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t defaults;
    sigemptyset(&defaults);
    sigaddset(&defaults, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &defaults);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);

    auto arguments = command.arguments;
    // Before glibc 2.29, posix_spawn cannot change the folder.
    if (!command.folder.empty()) {
        arguments.front() = std::exchange(program, "/bin/sh");
        arguments.insert(arguments.begin(), {"sh", "-c", R"(CDPATH= cd -P -- "$0" && exec "$@")", command.folder});
    }
    auto variables = environment_of(command);
    const int error = posix_spawn(&child, program.c_str(), &actions, &attributes, pointers_to(arguments).data(),
                                  pointers_to(variables).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

/// Moves bytes between us and a running child.
class Pump {
public:
    Pump(const Command& command, Streams& streams, Outcome& outcome)
        : command_(command), streams_(streams), outcome_(outcome), unsent_(command.input) {
        streams.output.close_writer();
        streams.errors.close_writer();
        ::fcntl(streams.input.writer(), F_SETFL, O_NONBLOCK);
        if (unsent_.empty()) streams.input.close_writer();
    }

    bool has_output() const { return streams_.output.reader() >= 0 || streams_.errors.reader() >= 0; }

    /// Returns whether any stream was ready within `patience`.
    bool step(milliseconds patience) {
        std::array<pollfd, 3> ends{{{streams_.input.writer(), POLLOUT, 0},
                                    {streams_.output.reader(), POLLIN, 0},
                                    {streams_.errors.reader(), POLLIN, 0}}};
        if (::poll(ends.data(), ends.size(), static_cast<int>(patience.count())) <= 0) return false;
        if (ends[0].revents != 0) send();
        if (ends[1].revents != 0) receive(streams_.output, outcome_.output);
        if (ends[2].revents != 0) receive(streams_.errors, outcome_.errors);
        return true;
    }

private:
    void send() {
        const ssize_t count = ::write(streams_.input.writer(), unsent_.data(), unsent_.size());
        if (count > 0) unsent_.remove_prefix(static_cast<std::size_t>(count));
        if (unsent_.empty()) streams_.input.close_writer();
    }

    void receive(Pipe& pipe, std::string& text) {
        const ssize_t count = ::read(pipe.reader(), buffer_.data(), buffer_.size());
        if (count <= 0) {
            if (count == 0 || errno != EINTR) pipe.close_reader();
            return;
        }
        const auto size = static_cast<std::size_t>(count);
        const std::size_t kept = std::min(size, command_.output_limit - text.size());
        text.append(buffer_.data(), kept);
        if (kept < size) outcome_.truncated = true;
        if (command_.echo) std::fwrite(buffer_.data(), 1, size, stderr);
    }

    const Command& command_;
    Streams& streams_;
    Outcome& outcome_;
    std::string_view unsent_;
    std::vector<char> buffer_ = std::vector<char>(std::size_t{1} << 16);
};

/// Leaves the child unreaped, so that its id cannot pass to another process before we have killed its group.
bool has_ended(pid_t child) {
    siginfo_t info{};
    if (::waitid(P_PID, static_cast<id_t>(child), &info, WEXITED | WNOHANG | WNOWAIT) != 0) return errno != EINTR;
    return info.si_pid != 0;
}

/// Returns false if the time ran out.
bool pump_until_exit(Pump& pump, pid_t child, Clock::time_point deadline) {
    constexpr milliseconds longest_wait{20};
    milliseconds wait{1};
    while (!has_ended(child)) {
        if (Clock::now() >= deadline) return false;
        // Closed output nearly always means that the exit is a moment away.
        if (pump.has_output()) {
            pump.step(longest_wait);
        } else if (!pump.step(wait)) {
            wait = std::min(wait * 2, longest_wait);
        }
    }
    return true;
}

/// A process that is stuck in a GPU driver outlives SIGKILL, so this gives up after a while.
std::optional<int> reap(pid_t child, Clock::time_point deadline) {
    int status = 0;
    pid_t reaped = 0;
    while ((reaped = ::waitpid(child, &status, WNOHANG)) == 0 && Clock::now() < deadline) {
        std::this_thread::sleep_for(milliseconds{1});
    }
    return reaped == child ? std::optional(status) : std::nullopt;
}

void supervise(const Command& command, Streams& streams, pid_t child, Outcome& outcome) {
    const auto start = Clock::now();
    Pump pump(command, streams, outcome);
    bool in_time = false;
    {
        const ProcessGroup group(child);
        in_time =
            pump_until_exit(pump, child, command.time_limit ? start + *command.time_limit : Clock::time_point::max());
    }
    outcome.seconds = std::chrono::duration<double>(Clock::now() - start).count();

    const auto grace = Clock::now() + std::chrono::seconds{2};
    while (pump.has_output() && pump.step(milliseconds{0}) && Clock::now() < grace) {
    }
    const int status = reap(child, grace).value_or(SIGKILL);
    if (!in_time) {
        outcome.ending = Ending::TimedOut;
    } else if (WIFEXITED(status)) {
        outcome.ending = Ending::Exited;
        outcome.code = WEXITSTATUS(status);
    } else {
        outcome.ending = Ending::Signalled;
        outcome.code = WTERMSIG(status);
    }
}

}  // namespace

std::string Outcome::describe() const {
    switch (ending) {
    case Ending::Exited: return fmt::format("exited with status {}", code);
    case Ending::Signalled: return fmt::format("was killed by signal {}", code);
    case Ending::TimedOut: return fmt::format("did not finish within {:.0f} s", seconds);
    case Ending::NotStarted: break;
    }
    return "could not be started: " + std::generic_category().message(code);
}

Outcome run(const Command& command) {
    Outcome outcome;
    const auto program = command.arguments.empty() ? std::nullopt : find_program(command.arguments.front());
    if (!program) {
        outcome.code = ENOENT;
        return outcome;
    }

    // Without the lock, another thread's child could inherit a pipe before it is marked close-on-exec.
    static std::mutex spawning;
    std::unique_lock lock(spawning);
    Streams streams;
    pid_t child = 0;
    outcome.code = streams.opened() ? spawn(*program, command, streams, child) : EMFILE;
    lock.unlock();

    if (outcome.code == 0) supervise(command, streams, child, outcome);
    return outcome;
}

}  // namespace gpucheck::platform
