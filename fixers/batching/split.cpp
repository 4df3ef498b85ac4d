#include "fixers/batching/split.h"

#include <algorithm>
#include <cstddef>
#include <ranges>
#include <utility>

#include "analyzer/facts/control.h"
#include "analyzer/flow/syntax.h"
#include "analyzer/library/words.h"
#include "fixers/batching/bindings.h"

namespace gpucheck::fixers {
namespace {

using facts::Effect;
using facts::Facts;
using ir::Kind;
using ir::Node;
using ir::Op;
using Fate = Piece::Fate;

bool runs_model(const Facts& facts, Node code) { return facts.effects(code).has(Effect::RunsModel); }

void add(Names& names, const Names& more) { names.insert(more.begin(), more.end()); }

/// The nearest statement, here or around a call of this function, after which the program may go on from an error.
Node catcher_of(const Facts& facts, Node node, unsigned depth = 4) {
    for (Node outer = node.parent(); outer && !outer.is(Kind::Function); outer = outer.parent()) {
        if (outer.is(Kind::Try) || (outer.is(Kind::Scope) && outer.child(0).callee().name() == "suppress"))
            return outer;
    }
    if (depth == 0 || !node.enclosing(Kind::Function)) return {};
    for (const facts::Site& call : facts::call_sites(facts, node)) {
        if (const Node found = catcher_of(*call.facts, call.node, depth - 1)) return found;
    }
    return {};
}

class Splitter {
public:
    /// No statement of the body after `limit` runs ahead.
    /// With `moves_prints`, what an item prints before its model's call is shown even if that call raises.
    Splitter(const Facts& facts, Node loop, Node limit, bool moves_prints)
        : facts_(&facts), loop_(loop), limit_(limit), catcher_(catcher_of(facts, loop)), moves_prints_(moves_prints) {}

    std::optional<Split> split(Node work) {
        if (!list_pieces(loop_.body()) || !settle_fates()) return std::nullopt;
        for (const Piece& piece : split_.pieces) {
            if (piece.fate == Fate::Moves || piece.fate == Fate::Copied) ahead_.push_back(piece.statement);
            if (piece.fate == Fate::Opens && piece.statement.is(Kind::Scope))
                ahead_.push_back(piece.statement.child(0));
            calls_.insert(calls_.end(), piece.calls.begin(), piece.calls.end());
        }
        ahead_.insert(ahead_.end(), calls_.begin(), calls_.end());
        if (!is_ahead(work)) return std::nullopt;
        for (const Node code : ahead_) split_.ahead += conduct_of(*facts_, code, loop_);
        survey_behind(loop_.body());
        if (!reads_only_own_or_fixed() || !find_results() || !ends_as_before() || may_lose_items()) return std::nullopt;
        return std::move(split_);
    }

private:
    bool may_move(Node statement) const {
        const auto is_fixed = [&](Node node) {
            return node.is(Kind::Import) || node.is(Kind::Class) || node.is(Kind::Global) ||
                   (node.is(Kind::Function) && !node.has(ir::Flag::Lambda)) ||
                   (node.is(Kind::Jump, Op::Return) && node.function_or_root() == loop_.function_or_root());
        };
        // `total += f(x)`
        const auto accumulates = [&](Node node) {
            return reads_variable(node, statement) && set_by(statement).contains(node.name().str()) &&
                   !is_set_before(node, node.name().str(), loop_);
        };
        return std::ranges::none_of(statement.subtree(), is_fixed) &&
               std::ranges::none_of(statement.subtree(), accumulates) &&
               conduct_of(*facts_, statement, loop_).may_run_ahead();
    }

    bool list_pieces(Node block) {
        Node last;
        for (const Node statement : block.children()) {
            if (runs_model(*facts_, statement) && !limit_.precedes(statement)) last = statement;
        }
        for (const Node statement : block.children()) {
            if (!last || last.precedes(statement)) break;
            Piece piece{statement};
            // A statement that only prints what a model gives reads best in the loop.
            const bool hands_on = statement.is(Kind::Call) && facts_->api(statement) != nullptr &&
                                  facts_->does(statement, Effect::Output) &&
                                  !model_calls_in(*facts_, statement).empty();
            if (runs_model(*facts_, statement) && !hands_on && may_move(statement)) {
                piece.fate = Fate::Moves;
            } else if (statement == last && (statement.is(Kind::Scope) || statement.is(Kind::Try))) {
                return open(statement);
            } else if (runs_model(*facts_, statement)) {
                piece.calls = model_calls_in(*facts_, statement.is(Kind::If) ? statement.condition() : statement);
                if (piece.calls.empty() && statement == last) return false;
            }
            split_.pieces.push_back(std::move(piece));
        }
        return static_cast<bool>(last);
    }

    bool open(Node statement) {
        const bool sets_mode = facts_->effects(statement.child(0)).has({Effect::NoGrad, Effect::Autocast});
        if (statement.is(Kind::Try) ? split_.attempt || statement.parent() != loop_.body()
                                    : !sets_mode || statement.target())
            return false;
        if (statement.is(Kind::Try)) split_.attempt = statement;
        split_.pieces.push_back({statement, Fate::Opens});
        return list_pieces(statement.body());
    }

    bool is_guard(Node statement) const {
        return std::ranges::any_of(statement.subtree(), [&](Node node) { return leaves_iteration(node, loop_); });
    }

    /// Whether an error may leave the loop, and the function go on.
    bool is_in_try() const {
        const Node attempt = loop_.enclosing(Kind::Try);
        return attempt && attempt.function_or_root() == loop_.function_or_root();
    }

    /// Whether a statement must run before later code: it may make that code's files, or an error there would skip it.
    bool must_come_first(const Piece& piece, const Conduct& conduct, const Conduct& later) const {
        if (&piece == &split_.pieces.back()) return false;
        if (conduct.acts && later.reads.contains("open")) return true;
        return !split_.attempt && ((moves_prints_ && conduct.prints) || conduct.writes.contains("<fixed file>") ||
                                   (catcher_ && (conduct.prints || !conduct.may_run_ahead())));
    }

    /// Whether the program may go on with the loop's iterator after an error, and so miss what was read ahead.
    bool may_lose_items() const {
        const auto is_renewed = [&](Node definition) {
            const bool is_caught_here = catcher_.function_or_root() == loop_.function_or_root();
            return is_caught_here ? catcher_.contains(definition) : !definition.is(Kind::Parameter);
        };
        const auto is_resumed = [&](Node name) {
            const std::vector<Node> definitions = facts_->definitions(name);
            return (name.is(Kind::Name) || name.is(Kind::Member)) &&
                   (definitions.empty() || !std::ranges::all_of(definitions, is_renewed)) &&
                   conduct_of_iterating(*facts_, name, loop_).reads.contains("<iterator>");
        };
        return catcher_ && std::ranges::any_of(loop_.iterable().subtree(), is_resumed);
    }

    /// Goes backward, and moves what later moved code needs or must not overtake.
    bool settle_fates() {
        Names needed;
        Names set_later;
        Conduct later;
        bool is_guarded_later = false;
        const Names own = set_by(loop_);
        for (Piece& piece : std::views::reverse(split_.pieces)) {
            if (piece.fate == Fate::Opens) continue;
            const Conduct conduct = conduct_of(*facts_, piece.statement, loop_);
            const Names sets = set_by(piece.statement);
            const Names reads = read_by(piece.statement);
            const bool is_needed = overlap(sets, needed) || (conduct.changes_own && overlap(reads, needed)) ||
                                   (is_guard(piece.statement) && &piece != &split_.pieces.back());
            const bool is_overtaken =
                overlap(sets, set_later) || overlap(reads, set_later) || is_guarded_later ||
                (later.changes_own && overlap(reads, own) && overlap(reads, needed) && may_move(piece.statement)) ||
                (later.prints && (conduct.prints || conduct.acts)) ||
                (split_.attempt.contains(piece.statement) && &piece != &split_.pieces.back());
            if (conduct.reads_clock && &piece != &split_.pieces.back()) return false;
            if (piece.fate == Fate::Stays && (is_needed || is_overtaken || must_come_first(piece, conduct, later))) {
                if (!may_move(piece.statement)) return false;
                piece.fate = Fate::Moves;
            }
            for (const Node call : piece.calls) {
                add(needed, read_by(call));
                later += conduct_of(*facts_, call, loop_);
            }
            if (piece.fate != Fate::Moves) continue;
            add(needed, reads);
            later += conduct;
            if (split_.attempt && piece.statement.precedes(split_.attempt)) {
                if (conduct.prints || conduct.draws || runs_model(*facts_, piece.statement)) return false;
                piece.fate = Fate::Copied;
                continue;
            }
            add(set_later, sets);
            is_guarded_later = is_guarded_later || is_guard(piece.statement);
        }
        return true;
    }

    bool is_ahead(Node node) const {
        return std::ranges::any_of(ahead_, [&](Node code) { return code.contains(node); });
    }

    /// Whether a node is gone from the loop.
    bool has_moved(Node node) const {
        return std::ranges::any_of(split_.pieces, [&](const Piece& piece) {
            return (piece.fate == Fate::Moves && piece.statement.contains(node)) ||
                   std::ranges::any_of(piece.calls, [&](Node call) { return call.contains(node); });
        });
    }

    void survey_behind(Node node) {
        if (has_moved(node)) return;
        const bool is_divided = std::ranges::any_of(split_.pieces, [&](const Piece& piece) {
            return piece.fate == Fate::Opens && (piece.statement == node || piece.statement.body() == node);
        });
        if (node == loop_.body() || is_divided) {
            for (const Node child : node.children()) survey_behind(child);
        } else if (node) {
            const Conduct conduct = conduct_behind(*facts_, node, loop_, calls_);
            split_.behind += conduct;
            // The items are then not as they were, for an iteration that looks at others than its own.
            if (conduct.changes_own && overlap(read_by(node), set_by(loop_.target()))) changes_items_ = true;
        }
    }

    /// The part ahead reads what it has set itself, the item, and what the loop never sets.
    bool reads_only_own_or_fixed() const {
        const Names set_in_loop = set_by(loop_);
        const auto is_declared = [&](Node statement) {
            return statement.function_or_root() == loop_.function_or_root() && overlap(read_by(statement), set_in_loop);
        };
        const auto is_carried = [&](Node code) {
            return std::ranges::any_of(code.subtree(), [&](Node node) {
                return reads_variable(node, code) && set_in_loop.contains(node.name().str()) &&
                       !is_set_before(node, node.name().str(), loop_);
            });
        };
        Names containers;
        // As in `zip(turns, turns[1:])`, one object may be part of several items.
        bool shares_items = false;
        for (const Node node : loop_.iterable().subtree()) {
            const bool is_new = containers.emplace(node.name().str()).second;
            const bool is_measured = node.parent().callee().name() == "len";
            shares_items = shares_items || (!is_new && node.is(Kind::Name) && !is_measured) ||
                           library::lists("pairwise product combinations permutations cycle", node.name().str());
        }
        containers.erase("");
        const auto looks_at_items = [&](Node code) {
            return std::ranges::any_of(code.subtree(), [&](Node node) {
                return node.is(Kind::Index) && containers.contains(node.object().name().str());
            });
        };
        return std::ranges::none_of(ahead_, is_carried) && !overlap(split_.ahead.globals, set_in_loop) &&
               std::ranges::none_of(facts_->all(Kind::Global), is_declared) &&
               !(changes_items_ && (shares_items || std::ranges::any_of(ahead_, looks_at_items)));
    }

    /// The reads of an assigned name by code that does not move, other functions included.
    std::vector<Node> reads_left(Node definition) const {
        std::vector<Node> found = facts_->uses(definition);
        for (const Node other : facts_->named(definition.name())) {
            const bool is_captured = other.function_or_root() != loop_.function_or_root() &&
                                     facts_->definitions(other).empty() && !flow::binder_of(other);
            if (other.is(Kind::Name) && loop_.function_or_root().contains(other) &&
                (is_captured || other.parent().is(Kind::Delete)))
                found.push_back(other);
        }
        std::erase_if(found, [&](Node use) { return has_moved(use); });
        return found;
    }

    bool find_results() {
        const Node last = split_.pieces.back().statement;
        const bool has_moved_last = split_.pieces.back().fate == Fate::Moves;
        for (const Node node : loop_.body().subtree()) {
            if (!has_moved(node) || !sets_variable(node, loop_)) continue;
            const std::string name(node.name().str());
            const std::vector<Node> reads = reads_left(node);
            if (reads.empty() || std::ranges::count(split_.results, name) > 0) continue;
            if (!is_set_before(last, name, loop_) && !(has_moved_last && surely_sets(last, name))) return false;
            // After an error the results are not set.
            const auto follows_error = [&](Node use) { return !split_.attempt.body().contains(use); };
            if (split_.attempt && std::ranges::any_of(reads, follows_error)) return false;
            split_.results.push_back(name);
        }
        return true;
    }

    /// Nothing runs ahead of a `break` for nothing, and no code after the loop misses an item that was skipped.
    bool ends_as_before() const {
        bool has_run_model = false;
        bool skips = is_in_try() && !split_.attempt;
        for (const Node node : loop_.body().subtree()) {
            has_run_model = has_run_model || (node.is(Kind::Call) && runs_model(*facts_, node));
            const bool leaves = leaves_iteration(node, loop_);
            const bool returns = node.is(Kind::Jump, Op::Return) && node.function_or_root() == loop_.function_or_root();
            if (returns || (leaves && node.op() == Op::Break && (has_run_model || !is_ahead(node)))) return false;
            if (leaves && has_moved(node) && split_.attempt) return false;
            skips = skips || (leaves && is_ahead(node));
        }
        const auto is_read_later = [&](Node node) {
            return sets_variable(node, loop_) && (is_ahead(node) || loop_.target().contains(node)) &&
                   std::ranges::any_of(reads_left(node), [&](Node use) { return !loop_.contains(use); });
        };
        return !skips || std::ranges::none_of(loop_.subtree(), is_read_later);
    }

    const Facts* facts_;
    Node loop_;
    Node limit_;
    Node catcher_;
    bool moves_prints_;
    Split split_;
    std::vector<Node> ahead_;
    std::vector<Node> calls_;  ///< Those of `ahead_` that leave a statement which stays.
    bool changes_items_ = false;
};

void find_model_calls(const Facts& facts, Node node, std::vector<Node>& found) {
    if (!runs_model(facts, node) || node.is(Kind::Function) || (node.body() && !node.is(Kind::Conditional))) return;
    const auto runs_by_itself = [&] {
        return facts.does(node, Effect::RunsModel) || std::ranges::any_of(facts.targets(node), [&](auto target) {
                   return facts.effects(target).has(Effect::RunsModel);
               });
    };
    if ((node.is(Kind::Call) && runs_by_itself()) || (node.is(Kind::Comprehension) && node.op() != Op::Generator)) {
        found.push_back(node);
        return;
    }
    for (const Node child : node.children()) {
        if (child && !flow::may_skip(node, child)) find_model_calls(facts, child, found);
    }
}

}  // namespace

std::vector<Node> model_calls_in(const Facts& facts, Node code) {
    std::vector<Node> found;
    find_model_calls(facts, code, found);
    return found;
}

bool leaves_iteration(Node node, Node loop) {
    if (!node.is(Kind::Jump, Op::Continue) && !node.is(Kind::Jump, Op::Break)) return false;
    Node nearest = node.enclosing(Kind::Loop);
    while (nearest.otherwise().contains(node)) nearest = nearest.enclosing(Kind::Loop);
    return nearest == loop;
}

std::optional<Split> split_iteration(const Facts& facts, Node loop, Node work) {
    constexpr int most_attempts = 4;
    int attempts = 0;
    for (std::size_t at = loop.body().children().size(); at-- > 0 && attempts < most_attempts;) {
        const Node limit = loop.body().child(at);
        if (!runs_model(facts, limit) || limit.precedes(work)) continue;
        ++attempts;
        std::optional<Split> split = Splitter(facts, loop, limit, /*moves_prints=*/false).split(work);
        if (!split || !split->ahead.may_run_ahead()) continue;
        std::optional<Split> whole = Splitter(facts, loop, limit, /*moves_prints=*/true).split(work);
        if (whole && whole->ahead.may_run_ahead() && !overlap(whole->ahead.reads, whole->behind.writes)) return whole;
        return split;
    }
    return std::nullopt;
}

}  // namespace gpucheck::fixers
