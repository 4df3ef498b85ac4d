#include "analyzer/ir/utf8.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

namespace gpucheck::ir {

Character first_character(std::string_view text) {
    const auto lead = static_cast<unsigned char>(text.front());
    if (lead < 0x80) return {lead, 1, true};
    const std::size_t size = lead >= 0xF0 ? 4 : (lead >= 0xE0 ? 3 : 2);
    if (lead < 0xC2 || lead > 0xF4 || size > text.size()) return {};
    char32_t code = lead & (0x7FU >> size);
    for (const char byte : text.substr(1, size - 1)) {
        if (!is_continuation_byte(byte)) return {};
        code = (code << 6U) | (static_cast<unsigned char>(byte) & 0x3FU);
    }
    constexpr std::array<char32_t, 5> smallest{0, 0, 0x80, 0x800, 0x10000};
    const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    if (code < smallest[size] || code > 0x10FFFF || surrogate) return {};
    return {code, size, true};
}

void append_utf8(std::string& text, char32_t code) {
    if (code < 0x80) {
        text += static_cast<char>(code);
        return;
    }
    unsigned rest = code < 0x800 ? 1 : (code < 0x10000 ? 2 : 3);
    text += static_cast<char>((0xFF80U >> rest) | (code >> (6 * rest)));
    while (rest-- > 0) text += static_cast<char>(0x80U | ((code >> (6 * rest)) & 0x3FU));
}

bool is_utf8(std::string_view text) {
    for (std::size_t at = 0; at < text.size();) {
        if (std::uint64_t word = 0; at + sizeof word <= text.size()) {
            std::memcpy(&word, &text[at], sizeof word);
            if ((word & 0x8080808080808080U) == 0) {
                at += sizeof word;
                continue;
            }
        }
        if (static_cast<unsigned char>(text[at]) < 0x80) {
            ++at;
            continue;
        }
        const Character character = first_character(text.substr(at));
        if (!character.valid) return false;
        at += character.size;
    }
    return true;
}

std::size_t count_code_points(std::string_view text) {
    return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, is_continuation_byte));
}

std::size_t count_utf16_units(std::string_view text) {
    const auto starts_pair = [](char byte) { return static_cast<unsigned char>(byte) >= 0xF0; };
    return count_code_points(text) + static_cast<std::size_t>(std::ranges::count_if(text, starts_pair));
}

}  // namespace gpucheck::ir
