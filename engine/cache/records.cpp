#include "engine/cache/records.h"

#include <concepts>
#include <cstring>
#include <exception>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

#include "analyzer/summary/serialize.h"
#include "engine/config/selection.h"

namespace gpucheck::engine {
namespace {

template <typename Value, typename Wanted>
concept Is = std::same_as<std::remove_const_t<Value>, Wanted>;

template <typename Value>
concept Plain =
    std::is_arithmetic_v<Value> || std::is_enum_v<Value> || Is<Value, ir::Span> || Is<Value, findings::Position>;

// Each type lists its fields once, for both writing and reading.
void fields(auto& io, Is<Dependencies> auto& dependencies) { io(dependencies.paths, dependencies.hash); }
void fields(auto& io, Is<Digest> auto& digest) { io(digest.summaries, digest.dependencies); }
void fields(auto& io, Is<Memo> auto& memo) { io(memo.dependencies, memo.dropped, memo.inspections); }
void fields(auto& io, Is<findings::Edit> auto& edit) { io(edit.span, edit.text); }
void fields(auto& io, Is<findings::Binding> auto& binding) { io(binding.name, binding.is_local); }

void fields(auto& io, Is<findings::Fix> auto& fix) {
    io(fix.title, fix.safety, fix.assumption, fix.edits, fix.needs_gpu, fix.bindings, fix.helper, fix.is_last);
}
void fields(auto& io, Is<findings::Step> auto& step) { io(step.place, step.text); }
void fields(auto& io, Is<findings::Notice> auto& notice) {
    io(notice.kind, notice.path, notice.message, notice.position);
}
void fields(auto& io, Is<Inspection> auto& inspection) {
    io(inspection.items, inspection.comments, inspection.problems, inspection.unchecked, inspection.silences);
}
void fields(auto& io, Is<findings::Estimate> auto& estimate) {
    io(estimate.seconds, estimate.share, estimate.weight, estimate.text, estimate.cause);
}
void fields(auto& io, Is<findings::Silence> auto& silence) {
    io(silence.rule, silence.span, silence.reason, silence.is_lowered);
}
void fields(auto& io, Is<findings::Result> auto& result) {
    io(result.rule, result.level, result.place, result.message, result.remedy, result.chain, result.fix, result.scope,
       result.code_hash, result.statement, result.definition, result.language, result.estimate);
}

class Writer {
public:
    void operator()(const auto&... values) { (write(values), ...); }
    std::string take() && { return std::move(bytes_); }

private:
    template <typename Value>
    void write(const Value& value) {
        if constexpr (Plain<Value>) {
            bytes_.append(reinterpret_cast<const char*>(&value), sizeof(value));
        } else {
            fields(*this, value);
        }
    }
    template <typename Item>
    void write(const std::vector<Item>& items) {
        write(items.size());
        for (const Item& item : items) write(item);
    }
    template <typename Item>
    void write(const std::optional<Item>& item) {
        write(item.has_value());
        if (item) write(*item);
    }
    void write(const std::string& text) {
        write(text.size());
        bytes_ += text;
    }
    void write(const std::map<std::string, std::string>& entries) {
        write(entries.size());
        for (const auto& [key, value] : entries) (*this)(key, value);
    }
    void write(const Analysis& analysis) {
        (*this)(analysis.programs.dependencies, analysis.programs.editable, analysis.locals.size());
        for (std::size_t at = 0; at < analysis.locals.size(); ++at)
            write(facts::serialize(analysis.programs.trees[at], analysis.locals[at]));
    }
    void write(const facts::Summary& summary) { write(facts::serialize(summary)); }
    void write(const findings::RuleInfo* rule) { write(std::string(rule->code)); }
    void write(const findings::Place& place) { (*this)(place.file->path, place.span); }

    std::string bytes_;
};

class Reader {
public:
    Reader(std::string_view bytes, const Members& members) : bytes_(bytes), members_(members) {}

    void operator()(auto&... values) { (read(values), ...); }

    template <typename Value>
    Value next() {
        Value value{};
        read(value);
        return value;
    }

private:
    template <typename Value>
    void read(Value& value) {
        if constexpr (Plain<Value>) {
            const std::string_view bytes = take(sizeof(value));
            std::memcpy(&value, bytes.data(), bytes.size());
        } else {
            fields(*this, value);
        }
    }
    template <typename Item>
    void read(std::vector<Item>& items) {
        for (auto left = next<std::size_t>(); left > 0; --left) read(items.emplace_back());
    }
    template <typename Item>
    void read(std::optional<Item>& item) {
        if (next<std::uint8_t>() != 0) item = next<Item>();
    }
    void read(std::string& text) { text = take(next<std::size_t>()); }
    void read(std::map<std::string, std::string>& entries) {
        for (auto left = next<std::size_t>(); left > 0; --left) read(entries[next<std::string>()]);
    }
    void read(Analysis& analysis) {
        (*this)(analysis.programs.dependencies, analysis.programs.editable);
        for (auto left = next<std::size_t>(); left > 0; --left) {
            auto [tree, local] = facts::deserialize_tree(take(next<std::size_t>())).value();
            analysis.programs.trees.push_back(std::move(tree));
            analysis.locals.push_back(std::move(local));
        }
    }
    void read(facts::Summary& summary) { summary = facts::deserialize(take(next<std::size_t>())).value(); }
    void read(const findings::RuleInfo*& rule) { rule = &find_rule(next<std::string>()); }
    void read(findings::Place& place) {
        place.file = members_.at(next<std::string>())->document()->file();
        read(place.span);
    }

    std::string_view take(std::size_t size) {
        if (size > bytes_.size()) throw std::out_of_range("a record is cut short");
        return std::exchange(bytes_, bytes_.substr(size)).substr(0, size);
    }

    std::string_view bytes_;
    const Members& members_;
};

std::string write_record(const auto& value) {
    Writer writer;
    writer(value);
    return std::move(writer).take();
}

template <typename Value>
std::optional<Value> read_record(std::string_view record, const Members& members) {
    try {
        return Reader(record, members).next<Value>();
    } catch (const std::exception&) {
        return std::nullopt;
    }
}

}  // namespace

std::string to_record(const Digest& digest) { return write_record(digest); }

std::optional<Digest> read_digest(std::string_view record) { return read_record<Digest>(record, {}); }

std::string to_record(const Analysis& analysis) { return write_record(analysis); }

std::optional<Analysis> read_analysis(std::string_view record) { return read_record<Analysis>(record, {}); }

std::string to_record(const Memo& memo) { return write_record(memo); }

std::optional<Memo> read_memo(std::string_view record) { return read_record<Memo>(record, {}); }

std::string to_record(const Inspection& inspection) { return write_record(inspection); }

std::optional<Inspection> read_inspection(std::string_view record, const Members& members) {
    return read_record<Inspection>(record, members);
}

}  // namespace gpucheck::engine
