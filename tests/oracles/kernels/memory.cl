// oracles: oclgrind pocl
typedef struct { char tag; long value; short pair[2]; } Record;
typedef struct __attribute__((packed)) { char tag; int value; } Packed;
typedef struct { Record inner[2]; float3 v; global uint *link; } Nested;
typedef union { ulong whole; uchar bytes[8]; float2 reals; } Either;

constant short TABLE[2][3] = {{1, -2, 3}, {40, 50}};
constant Record RECORDS[] = {{'a', -5, {1, 2}}, {'b', 1L << 40, {3, 4}}};
constant char *constant WORDS[] = {"lane", "scope"};
constant short *constant SECOND_ROW = &TABLE[1][1];

Record doubled(Record r) { r.value *= 2; r.pair[1]++; return r; }
void swap(uint *a, uint *b) { uint t = *a; *a = *b; *b = t; }
inline uint neighbour(local const uint *all, uint at) { return all[(at + 1) % GROUP]; }

KERNEL {
  BEGIN;
  EXACT(TABLE[id % 2][id % 3]); EXACT(RECORDS[id % 2].value); EXACT(WORDS[id % 2][id % 5]);
  EXACT(SECOND_ROW[-1]);
  Record r = {id, (int)A, {B, 9}}, s = doubled(r);
  EXACT(r.value); EXACT(s.value + s.pair[1] + s.tag);
  Nested n = {{r, RECORDS[1]}, (float3)(1, 2, id), scratch + id}, copy = n;
  *copy.link = copy.inner[id % 2].pair[lid / 8];
  EXACT(scratch[id]); FLOAT(copy.v.z); EXACT(sizeof n);
  Either e = {A};
  e.bytes[id % 8] ^= 0x5A;
  EXACT(e.whole);

  global Packed *packed = (global Packed *)(scratch + ITEMS);
  packed[id] = (Packed){id, B};
  EXACT(packed[id].value + packed[id].tag);
  global Record *records = (global Record *)(scratch + 4 * ITEMS);
  records[id] = s;
  EXACT(records[id].pair[0]);

  uint x = A, y = B, sorted[6] = {0};
  swap(id % 3 ? &x : &sorted[2], &y);
  EXACT(x); EXACT(y);
  for (uint i = 0; i < 6; i++) sorted[i] += (uchar)(C >> 8 * i);
  for (uint *p = sorted + 1; p < sorted + 6; p++)
    for (uint *q = p; q != sorted && q[-1] > *q; q--) swap(q - 1, q);
  EXACT(sorted[id % 6]);

  global const float *from = id % 2 ? reals + 5 : (global const float *)bits;
  EXACT(as_uint(from[lid])); EXACT(&reals[id] - reals); EXACT(from == reals + 5);
  EXACT(*(global const ushort *)((ulong)bits + 2 * id));

  local uint grid[4][4], one;
  local uint *local published;
  grid[lid / 4][lid % 4] = A;
  shared[lid] = B;
  if (lid == 3) { one = C; published = &grid[group][0]; }
  barrier(CLK_LOCAL_MEM_FENCE);
  EXACT(grid[lid % 4][lid / 4]); EXACT(neighbour(shared, lid)); EXACT(one); EXACT(published[1]);
  EXACT(((local uint *)grid)[15 - lid]);
  EXACT(((local uchar *)shared)[63 - lid]);
}
