#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string_view>

namespace gpucheck::ir {

/// An interned string, safe to make on any thread. Its number differs from run to run: never sort by it or store it.
class Symbol {
public:
    constexpr Symbol() = default;
    explicit Symbol(std::string_view text);

    std::string_view str() const {
        return number_ == 0 ? std::string_view() : (*pages[number_ / page_size])[number_ % page_size];
    }
    std::uint32_t number() const { return number_; }
    /// False for the empty string.
    explicit operator bool() const { return number_ != 0; }
    friend bool operator==(Symbol, Symbol) = default;
    friend bool operator==(Symbol symbol, std::string_view text) { return symbol.str() == text; }

private:
    class Table;
    static constexpr std::uint32_t page_size = 1U << 14U;
    using Page = std::array<std::string_view, page_size>;

    /// The texts, by number. Pages never move, so reading one takes no lock.
    static inline std::array<Page*, 1U << 12U> pages;

    std::uint32_t number_ = 0;
};

}  // namespace gpucheck::ir

template <>
struct std::hash<gpucheck::ir::Symbol> {
    std::size_t operator()(gpucheck::ir::Symbol symbol) const noexcept { return symbol.number(); }
};
