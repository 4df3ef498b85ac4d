#include "analyzer/ir/symbol.h"

#include <array>
#include <deque>
#include <mutex>
#include <stdexcept>
#include <string>

#include "analyzer/ir/number_map.h"

namespace gpucheck::ir {
namespace {

constexpr std::uint32_t page_size = 1U << 14U;
using Page = std::array<std::string_view, page_size>;

// Pages never move, so reading a symbol takes no lock.
std::array<Page*, 1U << 12U> pages;

struct Table {
    std::mutex mutex;
    std::deque<std::string> texts;
    std::deque<Page> pages;
    NumberMap<std::uint32_t> by_hash;
};

std::string_view text_of(std::uint32_t number) { return (*pages[number / page_size])[number % page_size]; }

std::uint32_t add(Table& table, std::string_view text) {
    const auto number = static_cast<std::uint32_t>(table.texts.size() + 1);
    if (number / page_size >= pages.size()) throw std::length_error("too many distinct names");
    Page*& page = pages[number / page_size];
    if (page == nullptr) page = &table.pages.emplace_back();
    (*page)[number % page_size] = table.texts.emplace_back(text);
    return number;
}

std::uint32_t intern(std::string_view text, std::uint64_t hash) {
    static auto* const table = new Table;  // Never freed: symbols outlive every other object.
    const std::scoped_lock lock(table->mutex);
    // Texts with the same hash take the keys that follow it.
    for (std::uint64_t key = hash >> 1U;; ++key) {
        const std::uint32_t* const known = table->by_hash.find(key);
        if (known == nullptr) return table->by_hash.try_emplace(key, add(*table, text)).first;
        if (text_of(*known) == text) return *known;
    }
}

}  // namespace

Symbol::Symbol(std::string_view text) {
    if (text.empty()) return;
    // Most names repeat, and this spares them the lock.
    thread_local std::array<Symbol, 4096> recent;
    const std::uint64_t hash = std::hash<std::string_view>{}(text);
    Symbol& slot = recent[hash % recent.size()];
    if (slot.str() != text) slot.number_ = intern(text, hash);
    number_ = slot.number_;
}

std::string_view Symbol::str() const { return number_ == 0 ? std::string_view() : text_of(number_); }

}  // namespace gpucheck::ir
