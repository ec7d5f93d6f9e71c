// The base of what changes a program's syntax tree before Clang generates code from it.

#pragma once

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/Expr.h>

// Visits each declaration as soon as it is parsed.
struct Visitor : clang::ASTConsumer, clang::DynamicRecursiveASTVisitor {
  clang::ASTContext *context = nullptr;

  void Initialize(clang::ASTContext &given) override { context = &given; }

  bool HandleTopLevelDecl(clang::DeclGroupRef group) override {
    for (clang::Decl *each : group)
      TraverseDecl(each);
    return true;
  }
};
