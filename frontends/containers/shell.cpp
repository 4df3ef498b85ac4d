#include "frontends/containers/shell.h"

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "analyzer/ir/builder.h"
#include "frontends/containers/shell_words.h"

namespace gpucheck::frontends::containers {
namespace {

using ir::Kind;
using ir::NodeId;
using ir::Symbol;
using Words = std::span<const ShellWord>;

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
    return std::ranges::find(words, word) != words.end();
}

/// The variable's name that starts a text, if any does.
std::string_view leading_name(std::string_view text) {
    const auto is_part = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; };
    if (text.empty() || std::isdigit(static_cast<unsigned char>(text.front())) != 0) return {};
    return text.substr(0, static_cast<std::size_t>(std::ranges::find_if_not(text, is_part) - text.begin()));
}

bool is_assignment(const ShellWord& word) {
    const std::size_t size = leading_name(word.text).size();
    return size > 0 && size < word.text.size() && word.text[size] == '=';
}

class Lowering {
public:
    Lowering(const std::shared_ptr<const ir::Source>& source, ir::Span part)
        : text_(source->text()), part_(part), builder_(source, ir::Language::Python) {
        const NodeId import = builder_.add(Kind::Import, {}, {string({}, "os"), NodeId()});
        statements_.push_back(builder_.with(builder_.with(import, Symbol("os")), ir::Flag::Synthetic));
    }

    ir::Tree lower(ScriptKind kind) && {
        const ShellScript script = split_script(text_, part_, kind == ScriptKind::Dockerfile);
        for (const ir::Span comment : script.comments) builder_.comment(comment);
        for (const ShellCommand& command : script.commands) {
            if (kind == ScriptKind::Dockerfile) {
                lower_instruction(command.words);
            } else {
                lower_command(command);
            }
        }
        lower_reads();
        const NodeId root = builder_.add(Kind::Block, {0, static_cast<std::uint32_t>(text_.size())}, statements_);
        return std::move(builder_).finish(root);
    }

private:
    void lower_instruction(Words words) {
        std::string keyword = words.front().text;
        for (char& c : keyword) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
        words = words.subspan(1);
        if (keyword == "CMD" || keyword == "ENTRYPOINT") lower_simple(words);
        if (keyword != "ENV" || words.empty()) return;
        if (is_assignment(words.front())) {
            set_leading(words);
        } else if (words.size() > 1) {
            // The older form, `ENV NAME value`.
            set({{words[0].span.begin, words[1].span.end}, words[0].text + "=" + words[1].text, words[1].expands});
        }
    }

    void lower_command(const ShellCommand& command) {
        Words words = command.words;
        for (; !words.empty(); words = words.subspan(1)) {
            const std::string& first = words.front().text;
            if (is_among(first, {"if", "case"})) ++branches_;
            if (is_among(first, {"fi", "esac"}) && branches_ > 0) --branches_;
            if (!is_among(first, {"if", "then", "elif", "else", "do", "{", "!", "time", "exec", "nohup"})) break;
        }
        // `cd work && python train.py` always means to run both; `[ -n "$DEBUG" ] && ...` does not.
        after_test_ = after_test_ && command.guarded;
        lower_simple(words);
        after_test_ = after_test_ || (!words.empty() && is_among(words.front().text, {"[", "[[", "test"}));
    }

    void lower_simple(Words words) {
        if (std::ranges::all_of(words, is_assignment)) {
            // A variable of the shell itself reaches no program until it is exported.
            for (const ShellWord& word : words)
                unexported_[std::string(leading_name(word.text))] = {word, is_conditional()};
            return;
        }
        words = set_leading(words);
        const std::string& program = words.front().text;
        const bool exports = program == "export" || (program == "declare" && words.size() > 1 && words[1].text == "-x");
        if (exports) {
            for (const ShellWord& word : words.subspan(1)) export_word(word);
            return;
        }
        const bool container = is_among(program, {"docker", "podman"});
        for (std::size_t at = 0; at < words.size(); ++at) {
            if (words[at].text == "env") set_leading(words.subspan(at + 1));
            if (container && is_among(words[at].text, {"-e", "--env"})) set_leading(words.subspan(at + 1));
        }
    }

    void export_word(const ShellWord& word) {
        if (is_assignment(word)) {
            set(word);
        } else if (const auto earlier = unexported_.extract(word.text)) {
            set(earlier.mapped().word, earlier.mapped().conditional);
        }
    }

    /// Returns the words after the assignments.
    Words set_leading(Words words) {
        for (; !words.empty() && is_assignment(words.front()); words = words.subspan(1)) set(words.front());
        return words;
    }

    void set(const ShellWord& word, bool conditional = false) {
        const ir::Span span = word.span;
        const std::string_view name = leading_name(word.text);
        const NodeId target = builder_.add(Kind::Index, span, {os_member(span, "environ"), string(span, name)});
        const NodeId value =
            word.expands ? builder_.add(Kind::Opaque, span) : string(span, word.text.substr(name.size() + 1));
        NodeId statement = builder_.add(Kind::Assign, span, {target, value, NodeId()});
        if (conditional || is_conditional()) {
            const NodeId body = builder_.add(Kind::Block, span, {statement});
            statement = builder_.add(Kind::If, span, {builder_.add(Kind::Opaque, span), body, NodeId()});
        }
        statements_.push_back(statement);
    }

    /// A variable that the script itself reads is not set in vain.
    void lower_reads() {
        std::set<std::string_view> names;
        const std::string_view code = text_.substr(part_.begin, part_.size());
        for (auto at = code.find('$'); at != std::string_view::npos; at = code.find('$', at + 1)) {
            names.insert(leading_name(code.substr(at + (code.substr(at).starts_with("${") ? 2 : 1))));
        }
        const auto size = static_cast<std::uint32_t>(text_.size());
        const ir::Span end{size, size};
        for (const std::string_view name : names) {
            if (!name.empty())
                statements_.push_back(builder_.add(Kind::Call, end, {os_member(end, "getenv"), string(end, name)}));
        }
    }

    bool is_conditional() const { return branches_ > 0 || after_test_; }

    NodeId string(ir::Span span, std::string_view value) {
        return builder_.with(builder_.with(builder_.add(Kind::Literal, span), ir::Op::String), Symbol(value));
    }

    NodeId os_member(ir::Span span, std::string_view name) {
        const NodeId os = builder_.with(builder_.add(Kind::Name, span), Symbol("os"));
        return builder_.with(builder_.add(Kind::Member, span, {os}), Symbol(name));
    }

    struct Unexported {
        ShellWord word;
        bool conditional = false;
    };

    std::string_view text_;
    ir::Span part_;
    ir::Builder builder_;
    std::vector<NodeId> statements_;
    std::map<std::string, Unexported> unexported_;
    unsigned branches_ = 0;
    bool after_test_ = false;
};

}  // namespace

ir::Tree lower_script(const std::shared_ptr<const ir::Source>& source, ir::Span part, ScriptKind kind) {
    return Lowering(source, part).lower(kind);
}

}  // namespace gpucheck::frontends::containers
