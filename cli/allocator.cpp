// Linked only with mimalloc. Gives it memory in huge pages, which spares a run most of its page faults.

#include <mimalloc.h>
#include <sys/mman.h>

#include <cstddef>
#include <memory>

namespace {

constexpr std::size_t segment_size = std::size_t{64} << 20U;
/// Only addresses are taken. Beyond them, or if they are refused, mimalloc asks the system as usual.
constexpr std::size_t arena_size = 16 * segment_size;

/// Runs before the first allocation, which would otherwise take a whole segment of small pages.
[[gnu::constructor(101)]] void reserve_arena() {
    std::size_t space = arena_size + segment_size;
    void* start = mmap(nullptr, space, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) return;
    std::align(segment_size, arena_size, start, space);
    madvise(start, arena_size, MADV_HUGEPAGE);
    mi_manage_os_memory(start, arena_size, /*is_committed=*/true, /*is_large=*/true, /*is_zero=*/true, -1);
}

}  // namespace
