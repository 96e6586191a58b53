// How the node's threads ask to be scheduled. With idle cores it changes nothing.
//
// With none, a thread that is woken either interrupts another, or waits for that to finish its batch of work. The first
// keeps a few requests quick beside a long job. The second takes far fewer switches when the requests are many.
#pragma once

#include "base/runtime.h"

namespace dendro {

void set_up_thread(const char* name);
// From a loop that has many requests. It holds for all threads, for that long.
void note_rush(Duration length);
// Call it before each wait. A thread for `long_jobs` never interrupts.
void choose_scheduling(bool long_jobs = false);
// For a bulk load: this thread, and those that it starts, give way to a node on the same machine.
void give_way();

}  // namespace dendro
