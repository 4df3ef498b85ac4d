#include "analyzer/ir/archive.h"

#include "analyzer/ir/builder.h"

namespace gpucheck::ir {

void ArchiveWriter::write(std::string_view text) {
    number(text.size());
    bytes_ += text;
}

void ArchiveWriter::write(Span span) {
    number(step(last_.offset, span.begin));
    number(span.size());
}

// A name's text follows its first use.
void ArchiveWriter::write(Symbol name) {
    if (!name) return number(0);
    const auto [position, is_new] = names_.try_emplace(name.number(), name_count_ + 1);
    number(position);
    if (!is_new) return;
    ++name_count_;
    write(name.str());
}

void ArchiveWriter::write(Node node) {
    number(node ? node.children().size() + 1 : 0);
    if (!node) return;
    (*this)(node.kind(), node.op(), node.flags(), node.name(), node.span());
    for (const Node child : node.children()) write(child);
}

void ArchiveWriter::write(const Tree& tree) {
    (*this)(tree.language, tree.nodes.size(), tree.children.size(), tree.root(), tree.comments, tree.problems,
            tree.cells);
}

std::size_t ArchiveReader::count() {
    const std::uint64_t size = number();
    require(size <= rest_.size());
    return size;
}

std::string_view ArchiveReader::take(std::size_t size) {
    require(size <= rest_.size());
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
}

void ArchiveReader::read(Span& span) {
    span.begin = step(last_.offset, number());
    const std::uint64_t size = number();
    require(span.begin <= text_size_ && size <= text_size_ - span.begin);
    span.end = span.begin + static_cast<std::uint32_t>(size);
}

void ArchiveReader::read(Symbol& name) {
    const std::uint64_t position = number();
    if (position == names_.size()) names_.emplace_back(take(count()));
    require(position < names_.size());
    name = names_[position];
}

NodeId ArchiveReader::read_node(Tree& tree, NodeId parent, unsigned depth) {
    const std::size_t code = count();
    if (code == 0) return {};
    NodeData node{.parent = parent,
                  .first_child = static_cast<std::uint32_t>(tree.children.size()),
                  .child_count = static_cast<std::uint32_t>(code - 1)};
    (*this)(node.kind, node.op, node.flags, node.name, node.span);
    require(depth <= max_depth && node.kind <= Kind::Opaque && node.op <= Op::Nonlocal &&
            node.child_count <= tree.children.capacity() - tree.children.size());
    const NodeId placed(tree.nodes.size());
    tree.nodes.push_back(node);
    tree.children.resize(tree.children.size() + node.child_count);
    for (std::uint32_t at = 0; at < node.child_count; ++at) {
        const NodeId child = read_node(tree, placed, depth + 1);
        tree.children[node.first_child + at] = child;
    }
    tree.nodes[placed.index].subtree_end = static_cast<std::uint32_t>(tree.nodes.size());
    return placed;
}

void ArchiveReader::read(Tree& tree) {
    read(tree.language);
    tree.nodes.reserve(count());
    tree.children.reserve(count());
    require(static_cast<bool>(read_node(tree, {}, 0)));
    (*this)(tree.comments, tree.problems, tree.cells);
}

}  // namespace gpucheck::ir
