#pragma once

namespace dendro {

[[noreturn]] void invariant_failed(const char* condition, const char* file, int line);

}  // namespace dendro

// Guards against our own bugs, and aborts in every build. Bad input gets an Error instead.
#define INVARIANT(condition) ((condition) ? void() : ::dendro::invariant_failed(#condition, __FILE__, __LINE__))
