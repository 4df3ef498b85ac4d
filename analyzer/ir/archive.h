#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "analyzer/ir/number_map.h"
#include "analyzer/ir/tree.h"

// Values as compact bytes, which only this build of the program can read. They are what the cache holds, what the Clang
// worker sends, and how trees wait in memory between summarizing and checking.
//
// A type takes part by listing its members once, for both directions, in its own namespace:
//
//     void fields(auto& io, ir::Is<Edit> auto& edit) { io(edit.span, edit.text); }
namespace gpucheck::ir {

template <typename Value, typename Wanted>
concept Is = std::same_as<std::remove_const_t<Value>, Wanted>;

template <typename Value>
concept Whole = std::is_integral_v<Value> || std::is_enum_v<Value>;

void fields(auto& io, Is<Problem> auto& problem) { io(problem.span, problem.message); }

/// The bytes are cut short, or hold what cannot be.
class Damaged : public std::runtime_error {
public:
    Damaged() : std::runtime_error("a record is damaged") {}
};

/// Spans and ids are written as the step from the one before, which is mostly small.
struct Steps {
    std::uint32_t offset = 0;
    std::uint32_t id = 0;
};

class ArchiveWriter {
public:
    void operator()(const auto&... values) { (write(values), ...); }
    std::string take() && { return std::move(bytes_); }

private:
    void number(std::uint64_t value) {
        for (; value >= 0x80; value >>= 7U) bytes_ += static_cast<char>((value & 0x7FU) | 0x80U);
        bytes_ += static_cast<char>(value);
    }
    /// The sign is the lowest bit.
    static std::uint64_t step(std::uint32_t& last, std::uint32_t next) {
        const std::uint32_t before = std::exchange(last, next);
        return next >= before ? std::uint64_t{next - before} * 2 : std::uint64_t{before - next} * 2 - 1;
    }

    template <typename Value>
    void write(const Value& value) {
        if constexpr (Whole<Value>) {
            number(static_cast<std::uint64_t>(value));
        } else if constexpr (std::is_floating_point_v<Value>) {
            bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
        } else {
            fields(*this, value);
        }
    }
    template <typename Tag>
    void write(Id<Tag> id) {
        number(id ? step(last_.id, id.index) + 1 : 0);
    }
    template <typename Enum, typename Word>
    void write(EnumSet<Enum, Word> set) {
        number(set.bits);
    }
    template <typename Item>
    void write(const std::vector<Item>& items) {
        number(items.size());
        for (const Item& item : items) write(item);
    }
    template <typename Item>
    void write(const std::optional<Item>& item) {
        write(item.has_value());
        if (item) write(*item);
    }
    template <typename Key, typename Item>
    void write(const std::map<Key, Item>& entries) {
        number(entries.size());
        for (const auto& [key, item] : entries) (*this)(key, item);
    }
    void write(const std::string& text) { write(std::string_view(text)); }
    void write(std::string_view text);
    void write(Span span);
    void write(Symbol name);
    void write(Node node);
    /// Without its source.
    void write(const Tree& tree);

    std::string bytes_;
    Steps last_;
    NumberMap<std::uint32_t> names_;  ///< The position of each among those written, from 1.
    std::uint32_t name_count_ = 0;
};

/// Throws Damaged. A tree that it gives is well formed. Nothing else is checked, so keep a checksum beside stored
/// bytes.
class ArchiveReader {
public:
    /// No span may end beyond `text_size`.
    explicit ArchiveReader(std::string_view bytes, std::size_t text_size = UINT32_MAX)
        : rest_(bytes), text_size_(text_size) {}

    void operator()(auto&... values) { (read(values), ...); }
    static void require(bool sound) {
        if (!sound) throw Damaged();
    }
    bool at_end() const { return rest_.empty(); }

private:
    std::uint64_t number() {
        std::uint64_t value = 0;
        for (unsigned shift = 0;; shift += 7) {
            require(shift < 64 && !rest_.empty());
            const auto byte = static_cast<unsigned char>(rest_.front());
            rest_.remove_prefix(1);
            value |= std::uint64_t{byte & 0x7FU} << shift;
            if (byte < 0x80) return value;
        }
    }
    static std::uint32_t step(std::uint32_t& last, std::uint64_t code) {
        const auto size = static_cast<std::uint32_t>((code + 1) / 2);
        return last = code % 2 == 0 ? last + size : last - size;
    }
    /// A number of things that each take at least a byte.
    std::size_t count();
    std::string_view take(std::size_t size);

    template <typename Value>
    void read(Value& value) {
        if constexpr (Whole<Value>) {
            value = static_cast<Value>(number());
        } else if constexpr (std::is_floating_point_v<Value>) {
            const std::string_view bytes = take(sizeof value);
            std::memcpy(&value, bytes.data(), bytes.size());
        } else {
            fields(*this, value);
        }
    }
    template <typename Tag>
    void read(Id<Tag>& id) {
        const std::uint64_t code = number();
        id = code == 0 ? Id<Tag>() : Id<Tag>(step(last_.id, code - 1));
    }
    template <typename Enum, typename Word>
    void read(EnumSet<Enum, Word>& set) {
        read(set.bits);
    }
    template <typename Item>
    void read(std::vector<Item>& items) {
        items.resize(count());
        for (Item& item : items) read(item);
    }
    template <typename Item>
    void read(std::optional<Item>& item) {
        if (number() != 0) read(item.emplace());
    }
    template <typename Key, typename Item>
    void read(std::map<Key, Item>& entries) {
        for (std::size_t left = count(); left > 0; --left) {
            Key key;
            read(key);
            read(entries[key]);
        }
    }
    void read(std::string& text) { text = take(count()); }
    void read(Span& span);
    void read(Symbol& name);
    void read(Tree& tree);
    NodeId read_node(Tree& tree, NodeId parent, unsigned depth);

    std::string_view rest_;
    std::size_t text_size_;
    Steps last_;
    std::vector<Symbol> names_{Symbol()};
};

std::string pack(const auto&... values) {
    ArchiveWriter writer;
    writer(values...);
    return std::move(writer).take();
}

/// Whether the bytes were just those of such values.
bool unpack(ArchiveReader&& reader, auto&... values) {
    try {
        reader(values...);
        return reader.at_end();
    } catch (const Damaged&) {
        return false;
    }
}

}  // namespace gpucheck::ir
