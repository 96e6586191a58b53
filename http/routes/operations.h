#pragma once

namespace dendro {

// What the routes that run and watch a node work with, on one loop.
struct Operations {};

}  // namespace dendro
