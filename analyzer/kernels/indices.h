#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/loops/affine.h"

namespace gpucheck::facts {

/// What an integer of device code may depend on, besides loops and the kernel's arguments.
/// In Triton, a lane of a block value counts as a thread, and a program as a block.
enum class Source : std::uint8_t {
    Thread,
    Block,
    Data,
    Unseen,  ///< The result of Triton code that is not followed, whose shape is a guess.
};
using Sources = ir::EnumSet<Source, std::uint8_t>;

/// A direction within a block. Neighbours along X are lanes of one warp. In Triton, X is a block value's last axis.
enum class Axis : std::uint8_t { X, Y, Z };

/// How an unknown was made, from its `left` and `right`.
enum class Form : std::uint8_t {
    Plain,
    Quotient,
    Remainder,
    RoundedUp,   ///< `cdiv(left, right)`
    PowerOfTwo,  ///< `next_power_of_2(left)`
    Lane,        ///< `tl.arange(0, right)`
    Extent,      ///< The length of one axis of an array.
    Elements,    ///< The number of all its elements.
    Stride,      ///< Its stride along an axis that is not known to be the last.
};

/// Numbers the unknowns of one kernel's index expressions, and knows how each differs between neighbouring threads.
class Indices {
public:
    using Steps = std::array<std::optional<Polynomial>, 3>;
    /// Where each axis of a block value goes, or -1 if it is reduced away.
    using Moves = std::array<int, 8>;

    struct Unknown {
        Sources sources;
        std::uint64_t loops = 0;                                   ///< One bit for each loop whose passes change it.
        Steps steps{Polynomial(0), Polynomial(0), Polynomial(0)};  ///< By axis. Nothing where it follows no pattern.
        ir::Symbol name;                                           ///< Of an argument or a constant.
        std::optional<std::int64_t> usual;                         ///< The value that the launches give it.
        bool is_size = false;                                      ///< Comes at run time, and so is likely large.
        std::uint8_t lanes = 0;   ///< One bit for each axis of a block value that it runs along.
        std::uint64_t reads = 0;  ///< The `bit` of each read of shared memory that went into it.
        Form form = Form::Plain;
        Polynomial left;
        Polynomial right;
        ir::Node parameter;                       ///< Of the kernel, if it is one.
        std::optional<Polynomial::Atom> unmoved;  ///< What it was before it was put on another axis.
    };

    Indices();

    /// `threadIdx.x` and its kin, by the variable's name and the axis's. Nothing for other names.
    std::optional<Polynomial> builtin(std::string_view variable, std::string_view axis) const;
    /// The thread's position in the whole grid, and the grid's size in threads, along `x`, `y` or `z`.
    Polynomial position(std::string_view axis) const;
    Polynomial span(std::string_view axis) const;

    Polynomial add(Unknown unknown);
    /// The same unknown for the same key.
    Polynomial intern(const std::string& key, Unknown unknown);
    /// An unknown that depends on what some values depend on, and differs between threads if any of them does.
    Unknown derived(std::initializer_list<Polynomial> operands) const;
    /// A quotient, remainder or any other operation that is no polynomial.
    Polynomial apply(ir::Op op, const Polynomial& left, const Polynomial& right);
    /// One of two values, as a clamp or a branch gives. It moves as they do, where they agree or one is a bound.
    Polynomial either(const Polynomial& a, const Polynomial& b, const Polynomial& condition = 0);
    Polynomial round_up(const Polynomial& size, const Polynomial& divisor);
    Polynomial power_of_two(const Polynomial& size);
    /// The remainder that `whole - part` is, if the part is `whole / n * n`.
    std::optional<Polynomial> remainder(const Polynomial& whole, const Polynomial& part);

    /// `tl.arange(0, length)` along an axis.
    Polynomial lane(const Polynomial& length, std::size_t axis);
    /// A block value with its axes in other places.
    Polynomial move(const Polynomial& value, const Moves& moves);
    static std::uint8_t move_lanes(std::uint8_t lanes, const Moves& moves);
    /// A block value as it was before any such move.
    Polynomial unmoved(const Polynomial& value) const;

    const Unknown& operator[](Polynomial::Atom atom) const { return unknowns_[atom]; }
    Sources sources(const Polynomial& value) const { return derived({value}).sources; }
    std::uint64_t loops(const Polynomial& value) const { return derived({value}).loops; }
    std::uint8_t lanes(const Polynomial& value) const { return derived({value}).lanes; }
    /// Whether a value differs between threads, blocks or passes, or with the data.
    bool varies(const Polynomial& value) const { return !sources(value).empty() || loops(value) != 0; }
    /// The unknown that a value is, if it is just that, and of that form.
    const Unknown* only(const Polynomial& value, Form form) const;
    /// How much a value grows from one thread to the next.
    std::optional<Polynomial> step(const Polynomial& value, Axis axis) const;
    /// With the arguments that the launches agree on put in.
    Polynomial as_launched(const Polynomial& value) const;

private:
    /// A value in which `i / n * n + i % n` is `i` again.
    std::optional<Polynomial> rejoined(const Polynomial& value, Polynomial::Atom remainder) const;

    std::vector<Unknown> unknowns_;
    std::map<std::string, Polynomial::Atom, std::less<>> by_key_;
};

std::vector<Polynomial::Atom> atoms_of(const Polynomial& value);

/// One term of a polynomial, as a polynomial.
Polynomial term_of(const Polynomial::Monomial& factors, std::int64_t coefficient);

/// A text that equal polynomials share.
std::string key_of(const Polynomial& value);

}  // namespace gpucheck::facts
