#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "analyzer/kernels/kernel.h"

namespace gpucheck::facts {

/// Runs one function of device code on symbols, once, and notes its accesses and loops in a Kernel.
class Interpreter {
public:
    Interpreter(Kernel& kernel, ir::Node function);

    void run_kernel();

private:
    struct Address {
        std::size_t array = 0;
        Polynomial offset;
        std::int64_t bytes = 0;
        std::size_t subscripts = 0;  ///< How many it has had.
    };

    struct Symbolic {
        Polynomial number;
        std::optional<Address> address;
        Reach if_true = Reach::All;  ///< Which threads find it true.
        Reach if_false = Reach::All;
        std::vector<Polynomial> items;  ///< Of a tuple.
        std::vector<Test> when_true;    ///< What then holds, if that is understood.
        std::vector<Test> when_false;
        std::optional<std::size_t> origin;  ///< The load that it comes straight from.
        std::optional<Product> product;     ///< That it is, or that it was last added up from.
        std::optional<Fill> fill;
        bool is_real = false;  ///< Seen to be a floating-point number, in Triton.
    };

    /// Of a Triton call: a method's receiver, then the arguments.
    struct Operands {
        std::vector<ir::Node> nodes;
        std::vector<Symbolic> values;

        ir::Node node(std::size_t position, std::string_view keyword) const;
        const Symbolic* find(std::size_t position, std::string_view keyword) const;
        Symbolic get(std::size_t position, std::string_view keyword) const;
    };

    // Statements, in interpreter.cpp
    void execute(ir::Node statement);
    void branch(ir::Node statement);
    Symbolic merge(const Symbolic& a, const Symbolic& b, const Polynomial& condition);
    void repeat(ir::Node loop);
    void widen(ir::Node loop, const DeviceLoop& facts);
    Symbolic assign(ir::Node assignment);
    void note_assignment(ir::Node assignment, const Symbolic& value, std::optional<std::size_t> stored);
    void bind(ir::Node target, const Symbolic& value);
    std::optional<Symbolic> declare_array(ir::Node declaration);
    Symbolic argument(ir::Node parameter);
    Symbolic new_array(DeviceArray array, std::int64_t bytes);
    std::optional<Symbolic> inline_call(ir::Node call, const std::vector<Symbolic>& arguments);

    // Expressions, in expressions.cpp
    Symbolic evaluate(ir::Node node);
    Symbolic compute(ir::Node node);
    Symbolic variable(ir::Node name);
    Symbolic member(ir::Node node);
    Symbolic subscript(ir::Node node);
    Symbolic unary(ir::Node node);
    Symbolic binary(ir::Op op, const Symbolic& left, const Symbolic& right, ir::Node node = {});
    Symbolic arithmetic(ir::Op op, const Symbolic& left, const Symbolic& right);
    Symbolic call(ir::Node node);
    Symbolic atomic(ir::Node node, const std::vector<Symbolic>& arguments);
    Symbolic load(ir::Node node, const Address& address);
    Address advance(Address address, const Polynomial& index);
    Polynomial unpredictable(const std::vector<Symbolic>& operands);
    Polynomial size_named(const std::string& key, ir::Symbol name);
    Access access_to(ir::Node node, const Address& address) const;
    void note_sum(ir::Node node, const Symbolic& value, std::uint64_t loops, std::optional<std::size_t> target);
    void note_barrier(ir::Node call, Barrier::Kind kind);
    /// Notes that a pointer goes out of sight.
    void lose(const Symbolic& value);
    /// Notes that all the threads here use a value.
    void spread(const Polynomial& value);

    // Tests, in conditions.cpp
    Symbolic compare(ir::Op op, const Symbolic& left, const Symbolic& right, ir::Node node);
    Symbolic connect(ir::Op op, const Symbolic& left, const Symbolic& right);
    static std::vector<Test> tests_of(const Symbolic& value, bool outcome, ir::Node node);
    void assume(const std::vector<Test>& tests, bool is_exit = false);

    // Triton, in blocks.cpp
    Symbolic block_call(ir::Node node);
    Symbolic block_subscript(ir::Node node);
    Symbolic block_access(ir::Node node, library::TritonOp op, const Operands& operands);
    Symbolic block_pointer(const Operands& operands);
    Symbolic reduce(ir::Node node, library::TritonOp op, const Operands& operands);
    Symbolic elementwise(ir::Node node, library::TritonOp op, const Operands& operands);
    Symbolic convert(const Operands& operands);
    Symbolic moved(Symbolic value, const Indices::Moves& moves);
    Symbolic transposed(Symbolic value);
    std::optional<Address> pointed_to(const Polynomial& pointer) const;
    Polynomial lane(const Polynomial& length, std::size_t axis);
    Polynomial mixed(const std::vector<Symbolic>& operands);
    Polynomial unseen(const std::vector<Symbolic>& operands);
    void note_fill(const Symbolic& value, ir::Node reduction, library::TritonOp op);

    Kernel& kernel_;
    Indices& indices_;
    const Facts& facts_;
    ir::Node function_;
    DeviceTypes types_;
    std::unordered_map<ir::Symbol, Symbolic> variables_;
    /// The loops around the last assignment that gave a variable or an array a fresh start.
    std::unordered_map<ir::Symbol, std::uint64_t> started_in_;
    std::optional<Symbolic> result_;
    std::optional<std::size_t> condition_;
    Reach reach_ = Reach::All;
    std::uint64_t loops_ = 0;
    int depth_ = 0;
};

}  // namespace gpucheck::facts
