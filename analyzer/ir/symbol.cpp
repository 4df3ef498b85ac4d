#include "analyzer/ir/symbol.h"

#include <array>
#include <deque>
#include <mutex>
#include <stdexcept>
#include <string>

#include "analyzer/ir/number_map.h"

namespace gpucheck::ir {

class Symbol::Table {
public:
    Symbol intern(std::string_view text, std::uint64_t hash) {
        const std::scoped_lock lock(mutex_);
        // Texts with the same hash take the keys that follow it.
        for (std::uint64_t key = hash >> 1U;; ++key) {
            const Symbol* const known = by_hash_.find(key);
            if (known == nullptr) return by_hash_.try_emplace(key, add(text)).first;
            if (*known == text) return *known;
        }
    }

private:
    Symbol add(std::string_view text) {
        Symbol added;
        added.number_ = static_cast<std::uint32_t>(texts_.size() + 1);
        if (added.number_ / page_size >= pages.size()) throw std::length_error("too many distinct names");
        Page*& page = pages[added.number_ / page_size];
        if (page == nullptr) page = &pages_.emplace_back();
        (*page)[added.number_ % page_size] = texts_.emplace_back(text);
        return added;
    }

    std::mutex mutex_;
    std::deque<std::string> texts_;
    std::deque<Page> pages_;
    NumberMap<Symbol> by_hash_;
};

Symbol::Symbol(std::string_view text) {
    if (text.empty()) return;
    static auto* const table = new Table;  // Never freed: symbols outlive every other object.
    // Most names repeat, and this spares them the lock.
    struct Recent {
        std::uint32_t check = 0;  ///< More bits of the hash, which spare a look at the text of another name.
        Symbol symbol;
    };
    thread_local std::array<Recent, 8192> recent;
    const std::uint64_t hash = std::hash<std::string_view>{}(text);
    const auto check = static_cast<std::uint32_t>(hash >> 32U);
    Recent& slot = recent[hash % recent.size()];
    if (slot.check != check || slot.symbol != text) slot = {check, table->intern(text, hash)};
    number_ = slot.symbol.number_;
}

}  // namespace gpucheck::ir
