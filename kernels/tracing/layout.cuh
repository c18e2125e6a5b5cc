// The structures that the host and the hooks share. src/gpu/layout.rs is their other half.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;

// What is known of an access from its instruction. The low three bits are log2 of its size, and the
// high twelve are the index in Plan::regions of the object that its address comes from.
enum Trait : u32 {
    WIDTH = 7,
    LOADS = 1 << 3,
    STORES = 1 << 4,
    ATOMIC = 1 << 5,
    USED = 1 << 6,       // the value that it reads is used
    NARROW = 1 << 7,     // an atomic that works within its block only
    ORDERED = 1 << 8,    // anything but a plain load or store
    SHARED = 1 << 9,     // the address is in the shared space
    GENERIC = 1 << 10,   // the address may be in any space
    RELATIVE = 1 << 11,  // the address counts from the start of its object
    FOLLOWED = 1 << 12,  // pitfalls_accessed can be called after it
    QUIET = 1 << 13,     // a shared load whose array is not written between the barriers around it
    // The type of the floating-point numbers that a store or an atomic addition brings, if any.
    HALVES = 1 << 14,
    FLOATS = 2 << 14,
    DOUBLES = 3 << 14,
    SIGNALS = 1 << 16,   // an atomic load, store or wait that works across kernels
    WIDENED = 1 << 17,   // the word around a smaller element, which may reach past the end
    DEFERRED = 1 << 18,  // the store of an asynchronous copy
    // It may be part of a harmless race: a store of data, an atomic on a whole element, or a read that an atomic checks again.
    EXCUSABLE = 1 << 19,
};

constexpr u32 OBJECT_SHIFT = 20;
// Added to an address in shared memory.
constexpr u64 SHARED_REGION = 1ull << 63;
// The bytes of dynamic shared memory that the hooks keep for a block, besides its cells.
constexpr u32 BLOCK_BYTES = 512;
// Where a stamp counts the barriers of a cooperative grid.
constexpr u32 GRID_SHIFT = 24;
// The fewest lanes whose __syncwarp the screen can follow.
constexpr u32 NARROWEST_TILE = 4;

// The bytes on each side of a block from a kernel's malloc that no other block has.
constexpr u64 HEAP_RED_ZONE = 64;

// A buffer, a variable or a shared array.
struct alignas(16) Region {
    enum Flag : u32 {
        SEARCH = 1,      // stands for whichever region holds the address
        FOREIGN = 2,     // ... and an address that none holds may still be valid
        FREED = 4,
        SCREENED = 8,    // it has cells
        READ_ONLY = 16,  // no store of this launch can reach it, so a cell is one byte: its footprint
        MARKED = 64,     // it has marks
        TRUSTED = 128,   // only a library's own code can reach it, so races are not looked for
    };

    u64 start, size;
    // Where the cell and the marks of address 0 would be. Shared cells count from the block's first.
    u64 cells, marks;
    // Log2 of the bytes that one cell stands for, and that one set of marks does.
    u32 granule, unit;
    u32 flags;
    u32 values;  // if not 0, the page or the shared cell where its table of values starts: see excuses.cuh
};

// The most cells in such a table.
constexpr u32 VALUE_CELLS = 1 << 16;

// Marks say why something must be traced: a bit for each class of sites that had a serious doubt about it, one for each
// class that had a harmless one, and the last if threads may order one another through it. A stray access needs no
// mark, but its classes have the bits above those, by which the host dismisses them.
constexpr u32 SERIOUS_CLASSES = 11, HARMLESS_CLASSES = 4, STRAY_CLASSES = 16;
constexpr u32 ORDERING = 1 << (SERIOUS_CLASSES + HARMLESS_CLASSES), ALL_MARKS = 0xffff;

// As the host's DoubtKind.
enum Doubt : int { NO_DOUBT = -1, HARMLESS, SERIOUS, STRAY, DOUBT_KINDS };
// Blocks beyond this many share their marks.
constexpr u32 MARKED_BLOCKS = 1 << 20;

enum Step : u32 {
    ACCESS, RETURNED, FENCE, BARRIER, ARRIVE, DEPART, SYNC_WARP, MISMATCH, EXIT, ABORT, MALLOC, FREE, LEAP
};

// One instruction of one warp.
struct Slot {
    // Flags that go with the step.
    enum Flag : u32 {
        IN_SHARED = 1 << 8,
        IN_LOCAL = 1 << 9,
        VALUES = 1 << 10,
        FATAL = 1 << 11,   // the lanes go no further
        NEEDED = 1 << 12,  // it is more than a sample
    };

    u32 ready, site;
    u64 block;
    u32 mask, phase;
    u16 step, warp;
    u32 extra;
    u64 rows[3][32];
};

// How the host answers while it empties a ring of slots.
struct Reader {
    u64 consumed;
    u32 dead;  // the marks that no longer call for a trace; all bits close the ring
    u32 unused;
};

// What a pass leaves for the host. It starts as zeros.
struct Report {
    u64 sampled, recorded;
    Reader reader;  // as last seen, to spare the bus
    u32 suppressed, muted, left;
    u32 mixed;
    u64 infinity, nan;  // one more than the number of a block that has stored such a value
    u32 swept;          // how many of the sweep's blocks have ended
    u32 tiles;          // the union of the widths of the tiles that have met without the rest of their warp
};

// What is known of a texture fetch from its instruction.
enum Form : u32 {
    DIMENSIONS = 3,
    CUBE = 1 << 2,     // the coordinates are a direction
    INDEXED = 1 << 3,  // they are integers
    GATHER = 1 << 4,
};

// A texture or a surface.
struct View {
    enum Flag : u32 { SURFACE = 1, VOLUME = 2, FILTERS = 4, FILTERS_LEVELS = 8, NORMALIZED = 16, LINEAR = 32 };
    enum Mode : u32 { WRAP, CLAMP, MIRROR, BORDER };

    u64 handle, base, pitch;
    u32 sides[3], modes[3];
    u32 texel;  // log2 of its size
    u32 levels, flags;
    float level_bias, level_range[2];
};

// One pass over a launch.
struct alignas(16) Plan {
    enum Flag : u32 {
        SCREEN = 1,     // keep the cells, and mark what is doubted
        TRACE = 2,      // record what is marked
        LIVE = 4,       // there will be no other pass, so calls keep their effects
        RACES = 8,      // look for them
        PUBLISHES = 16, // threads may order one another through memory
        UNWRITTEN = 32, // doubt shared reads that come before any write
        VALUES = 64,    // compare the values of stores
        GRID = 128,     // stamps count the grid's barriers too
    };

    const Region *regions;
    Report *report;
    u64 *doubted;  // by site: how many doubts of each kind
    u64 *cells;
    u8 *pages;     // whether each page of cells is in use
    u16 *blocks;   // their marks
    Slot *slots;
    Reader *reader;  // null unless the slots are a ring in host memory
    u64 samples;     // how many records to make of everything
    u64 *survey;     // if set, the kernel only writes here where its shared variables lie
    const View *views;  // textures and then surfaces, by rising handle
    u32 flags, capacity;
    u32 first_sorted, sorted;  // the regions that are searched
    u32 shared_cells, phase_bits;
    u32 dynamic_shared, view_count;
    const u64 *variables;  // the addresses of those that a twin borrows from its kernel's module
    // If shared cells do not fit in shared memory: sets of them, of which each running block locks one.
    u64 *spills;
    u32 *spill_locks;
    u64 spill_count;
    u32 wide_pages;  // the pages of whole cells, which come before those of read-only regions
    u32 tile;        // log2 of the lanes that a screen takes for a warp
};

// The low bits of a cell: what the launch did to the granule, as in the host's Footprint.
enum Footprint : u32 { READ = 1, WRITTEN = 2, UPDATED = 4, CONSUMED = 8, UNREAD = 16, SIGNALLED = 32 };
constexpr u32 PLANES = 6, PAGE = 1024;

// What the sweep leaves in Plan::pages, together with the footprint of the page's first cell.
constexpr u8 IN_USE = 64;

// 32 cells of which one has another footprint than the cell before it in its page. A plane has one bit of each's.
struct MixedRow {
    u32 index;
    u32 planes[PLANES];
};

// What the host reads after a screen, with no copy to ask for. If there are more mixed rows, it downloads them.
constexpr u32 INBOX_ROWS = 512;

struct Inbox {
    MixedRow mixed[INBOX_ROWS];
    uint4 results[];
};

// Some bytes of the program's memory, and where their copy is kept.
struct Piece {
    u8 *live, *kept;
    u64 size;
};

enum Move : u32 { SAVE = 1, RESTORE = 2 };
