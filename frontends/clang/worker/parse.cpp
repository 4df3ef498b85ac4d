#include "frontends/clang/worker/parse.h"

#include <clang/AST/ASTConsumer.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <clang/Parse/Parser.h>
#include <clang/Sema/EnterExpressionEvaluationContext.h>
#include <clang/Sema/Lookup.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/VirtualFileSystem.h>

#include <optional>
#include <set>

#include "frontends/clang/worker/headers.h"
#include "frontends/clang/worker/library_names.h"
#include "frontends/clang/worker/lower.h"
#include "frontends/clang/worker/prelude.h"
#include "frontends/clang/worker/simplify.h"

namespace gpucheck::frontends::cpp {
namespace {

constexpr const char* prelude_path = "/gpu-code-checker/prelude.h";

/// Declares each name that Clang cannot find, anew at each use and in no scope. These declarations are implicit.
class Inventor : public clang::ExternalSemaSource {
public:
    explicit Inventor(const Unit& unit) : unit_(unit) {}

    bool LookupUnqualified(clang::LookupResult& result, clang::Scope* /*scope*/) override {
        clang::IdentifierInfo* const name = result.getLookupName().getAsIdentifierInfo();
        const std::size_t at = unit_.index.first(result.getNameLoc());
        const bool is_base = result.getLookupKind() == clang::Sema::LookupNestedNameSpecifierName &&
                             !unit_.tokens.is(at + 1, tok::coloncolon);
        const bool is_use = result.getLookupKind() == clang::Sema::LookupOrdinaryName && !result.isForRedeclaration();
        if (name == nullptr || at == Tokens::none || !(is_base || is_use) || !find_stand_in()) return false;
        clang::NamedDecl*& declaration = invented_[{result.getNameLoc(), name}];
        if (declaration == nullptr) {
            const bool is_marker = unit_.tokens.word(at) != name->getName();
            const Role role = is_marker ? Role::Value : unit_.roles.role_at(at);
            declaration = invent(is_base ? Role::Type : role, name, result.getNameLoc());
            declaration->setImplicit();
        }
        result.addDecl(declaration);
        return true;
    }

private:
    bool find_stand_in() {
        if (!stand_in_.isNull()) return true;
        clang::ASTContext& context = unit_.context;
        const auto found = context.getTranslationUnitDecl()->lookup(&context.Idents.get(stand_in_name));
        if (const auto* record = found.find_first<clang::CXXRecordDecl>()) stand_in_ = context.getRecordType(record);
        return !stand_in_.isNull();
    }

    clang::NamedDecl* invent(Role role, clang::IdentifierInfo* name, clang::SourceLocation at) {
        clang::ASTContext& context = unit_.context;
        clang::DeclContext* const owner = context.getTranslationUnitDecl();
        const clang::QualType type = role == Role::Integer ? context.IntTy.withConst() : stand_in_;
        clang::TypeSourceInfo* const written = context.getTrivialTypeSourceInfo(type, at);
        if (role == Role::Type) return clang::TypedefDecl::Create(context, owner, at, at, name, written);
        auto* const variable = clang::VarDecl::Create(context, owner, at, at, name, type, written, clang::SC_Static);
        if (role == Role::Integer) {
            // Any value lets an extent or a case label parse, if labels differ. The lowering never uses it.
            const unsigned value = integers_.try_emplace(name, 1024 + integers_.size()).first->second;
            variable->setInit(clang::IntegerLiteral::Create(context, llvm::APInt(32, value), context.IntTy, at));
            llvm::SmallVector<clang::PartialDiagnosticAt> notes;
            variable->checkForConstantInitialization(notes);
        }
        return variable;
    }

    const Unit& unit_;
    clang::QualType stand_in_;
    llvm::DenseMap<std::pair<clang::SourceLocation, clang::IdentifierInfo*>, clang::NamedDecl*> invented_;
    llvm::DenseMap<clang::IdentifierInfo*, unsigned> integers_;
};

/// Collects includes and comments, and lets the parse go on when a header is missing.
class Watcher : public clang::PPCallbacks, public clang::CommentHandler {
public:
    Watcher(const clang::SourceManager& sources, std::string root) : sources_(sources), root_(std::move(root)) {}

    bool FileNotFound(llvm::StringRef /*name*/) override { return true; }

    void InclusionDirective(clang::SourceLocation hash, const clang::Token& /*directive*/, llvm::StringRef written,
                            bool /*angled*/, clang::CharSourceRange range, clang::OptionalFileEntryRef file,
                            llvm::StringRef /*search_path*/, llvm::StringRef /*relative_path*/,
                            const clang::Module* /*module*/, bool /*imported*/,
                            clang::SrcMgr::CharacteristicKind /*kind*/) override {
        if (!file || file->getName() == prelude_path) return;
        llvm::SmallString<256> path(file->getName());
        llvm::sys::path::remove_dots(path, true);
        headers.insert(path.str().str());
        if (!sources_.isWrittenInMainFile(hash)) return;
        llvm::StringRef relative = path;
        const bool in_project = relative.consume_front(root_ + "/");
        extras.includes.push_back({{hash, range.getEnd()}, (in_project ? relative : written).str()});
    }

    bool HandleComment(clang::Preprocessor& /*preprocessor*/, clang::SourceRange comment) override {
        if (sources_.isWrittenInMainFile(comment.getBegin())) extras.comments.push_back(comment);
        return false;
    }

    Extras extras;
    std::set<std::string> headers;

private:
    const clang::SourceManager& sources_;
    std::string root_;
};

/// A header is checked on its own, so the bodies in it are not needed here.
class SkipHeaderBodies : public clang::ASTConsumer {
public:
    bool shouldSkipFunctionBody(clang::Decl* function) override {
        // Overloads that differ only in undeclared types look like redefinitions, and Clang would drop their calls.
        if (function->getPreviousDecl() != nullptr) function->setInvalidDecl(false);
        const clang::SourceManager& sources = function->getASTContext().getSourceManager();
        return !sources.isWrittenInMainFile(sources.getExpansionLoc(function->getLocation()));
    }
};

std::vector<clang::Token> preprocess(clang::Preprocessor& preprocessor) {
    std::vector<clang::Token> list;
    preprocessor.EnterMainSourceFile();
    clang::Token token{};
    for (preprocessor.Lex(token); token.isNot(tok::eof); preprocessor.Lex(token)) {
        if (!token.isAnnotation()) list.push_back(token);
    }
    return list;
}

Tokens prepare(const std::vector<clang::Token>& list, clang::IdentifierTable& words, Notes& notes) {
    const Tokens written(split_shifts(take_marks(list, notes)));
    const Survey declared = survey(written);
    const Tokens joined(join_library_names(written, declared, words, notes));
    return Tokens(join_shifts(simplify(joined, declared, words)));
}

/// Stops short of the end of the translation unit, where Clang would instantiate the templates.
void parse_tokens(clang::Sema& sema, const Tokens& tokens) {
    clang::Preprocessor& preprocessor = sema.getPreprocessor();
    const clang::SourceManager& sources = sema.getSourceManager();
    // The parser looks ahead past the end, and keeps pointing into the tokens until the process ends.
    const std::size_t size = tokens.size() + 16;
    auto stream = std::make_unique<clang::Token[]>(size);  // NOLINT(modernize-avoid-c-arrays): Clang's own signature
    std::fill_n(stream.get(), size, make_token(tok::eof, sources.getLocForEndOfFile(sources.getMainFileID())));
    std::ranges::copy(tokens.list(), stream.get());
    preprocessor.EnterTokenStream(std::move(stream), size, /*DisableMacroExpansion=*/true, /*IsReinject=*/false);

    clang::Parser parser(preprocessor, sema, /*SkipFunctionBodies=*/true);
    parser.Initialize();
    const clang::EnterExpressionEvaluationContext evaluated(
        sema, clang::Sema::ExpressionEvaluationContext::PotentiallyEvaluated);
    clang::Parser::DeclGroupPtrTy group;
    auto imports = clang::Sema::ModuleImportState::NotACXX20Module;
    while (parser.getCurToken().isNot(tok::eof)) parser.ParseTopLevelDecl(group, imports);
}

/// Clang skips what it cannot parse with one call per open bracket, and would run out of stack.
bool has_too_many_open_brackets(llvm::ArrayRef<clang::Token> tokens) {
    constexpr unsigned most = 10'000;
    unsigned open = 0;
    for (const clang::Token& token : tokens) {
        if (token.isOneOf(tok::l_paren, tok::l_square, tok::l_brace) && ++open > most) return true;
        if (token.isOneOf(tok::r_paren, tok::r_square, tok::r_brace) && open > 0) --open;
    }
    return false;
}

constexpr const char* bad_flags = "Clang rejected the file's compiler flags";

class Action : public clang::ASTFrontendAction {
public:
    explicit Action(const Request& request) : request_(request) {}

    std::optional<Reply> reply;
    const char* refusal = bad_flags;  ///< Why there is no reply.

protected:
    std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& /*compiler*/,
                                                          llvm::StringRef /*file*/) override {
        return std::make_unique<SkipHeaderBodies>();
    }

    void ExecuteAction() override {
        clang::CompilerInstance& compiler = getCompilerInstance();
        clang::Preprocessor& preprocessor = compiler.getPreprocessor();
        auto owned = std::make_unique<Watcher>(compiler.getSourceManager(), request_.root);
        Watcher& watcher = *owned;
        preprocessor.addPPCallbacks(std::move(owned));
        preprocessor.addCommentHandler(&watcher);

        const std::vector<clang::Token> expanded = preprocess(preprocessor);
        if (has_too_many_open_brackets(expanded)) {
            refusal = "it has more than 10,000 open brackets";
            return;
        }
        Notes notes;
        const Tokens tokens = prepare(expanded, preprocessor.getIdentifierTable(), notes);
        const TokenIndex index(tokens);
        const Roles roles(tokens);
        const Unit unit{compiler.getASTContext(), tokens, index, notes, roles, watcher.extras};

        compiler.createSema(clang::TU_Complete, nullptr);
        const auto inventor = llvm::makeIntrusiveRefCnt<Inventor>(unit);
        compiler.getSema().addExternalSource(inventor.get());
        parse_tokens(compiler.getSema(), tokens);
        reply = Reply{lower(unit, request_.source), {watcher.headers.begin(), watcher.headers.end()}};
    }

private:
    const Request& request_;
};

std::vector<std::string> arguments_for(const Request& request, const std::string& file) {
    // One target everywhere, so that findings do not depend on the machine.
    std::vector<std::string> arguments{"-triple", "x86_64-unknown-linux-gnu", "-x", "c++", "-std=gnu++20", "-w"};
    arguments.insert(arguments.end(),
                     {"-fsyntax-only", "-nostdsysteminc", "-nobuiltininc", "-fno-builtin", "-disable-free",
                      "-fno-spell-checking", "-fcxx-exceptions", "-fexceptions", "-fno-access-control",
                      "-fno-caret-diagnostics", "-fgnuc-version=4.2.1", "-include", prelude_path});
    const llvm::StringRef ending = llvm::sys::path::extension(file);
    if (ending != ".cpp" && ending != ".cc" && ending != ".cxx" && ending != ".c") {
        // With an architecture, the bodies of kernels that test for one are seen.
        arguments.insert(arguments.end(), {"-D__CUDACC__", "-D__CUDA_ARCH__=__GPUCHECK_ARCH"});
    }
    arguments.insert(arguments.end(), request.flags.macros.begin(), request.flags.macros.end());
    for (const std::string& header : request.flags.forced_includes)
        arguments.insert(arguments.end(), {"-include", header});
    for (std::string& argument : search_arguments(request)) arguments.push_back(std::move(argument));
    arguments.push_back(file);
    return arguments;
}

}  // namespace

llvm::Expected<Reply> parse_here(const Request& request, bool show_diagnostics) {
    const std::string file = request.root + "/" + request.source->path();
    const std::vector<std::string> arguments = arguments_for(request, file);
    std::vector<const char*> pointers;
    pointers.reserve(arguments.size());
    for (const std::string& argument : arguments) pointers.push_back(argument.c_str());

    clang::CompilerInstance compiler;
    compiler.createDiagnostics(new clang::IgnoringDiagConsumer);
    if (!clang::CompilerInvocation::CreateFromArgs(compiler.getInvocation(), pointers, compiler.getDiagnostics())) {
        return llvm::createStringError(bad_flags);
    }
    compiler.createDiagnostics(show_diagnostics ? nullptr : new clang::IgnoringDiagConsumer);
    compiler.getDiagnostics().setFatalsAsError(true);
    compiler.createFileManager(project_file_system());
    clang::PreprocessorOptions& options = compiler.getPreprocessorOpts();
    options.addRemappedFile(prelude_path, llvm::MemoryBuffer::getMemBuffer(prelude_text).release());
    options.addRemappedFile(file, llvm::MemoryBuffer::getMemBufferCopy(request.source->text()).release());

    Action action(request);
    compiler.ExecuteAction(action);
    if (!action.reply) return llvm::createStringError(action.refusal);
    return std::move(*action.reply);
}

}  // namespace gpucheck::frontends::cpp
