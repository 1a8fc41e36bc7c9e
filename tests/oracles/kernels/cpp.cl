// options: -cl-std=CLC++2021
// C++ for OpenCL.
namespace geometry {
template <typename T, int N> struct Row {
  T items[N];
  T &operator[](int at) { return items[at]; }
  T sum() const { T all = 0; for (T each : items) all += each; return all; }
};

class Point {
public:
  Point(int x = 1, int y = 2) : x(x), y(y) {}
  Point operator+(const Point &other) const { return {x + other.x, y + other.y}; }
  int area() const { return x * y; }
private:
  int x, y;
};
}

struct Two { uint low, high; };
struct Named { int name = 5; };
struct Counted : Named {
  explicit Counted(int &count) : count(count) { ++count; }
  ~Counted() { count += 10; }
  int &count;
};
enum class Colour : uchar { red, green = 7 };
constexpr int factorial(int n) { return n ? n * factorial(n - 1) : 1; }
template <typename... T> auto total(T... each) { return (each + ...); }
template <typename T> void exchange(T &a, T &b) { T old = a; a = b; b = old; }
template <typename T> int kind(T) { if constexpr (sizeof(T) == 8) return 1; else return 2; }
template <typename F> void applied(F &function, uint x) { function(x); }
int overloaded(float) { return 3; }
int overloaded(uint) { return 4; }
constexpr int table[] = {factorial(3), factorial(4)};

KERNEL {
  BEGIN;
  geometry::Row<uint, 3> row = {{id, 2, 3}};
  row[1] += lid;
  SAME(row.sum(), id + lid + 5);
  SAME((geometry::Point(id) + geometry::Point()).area(), (id + 1) * 4);
  int count = 0;
  { Counted counted(count); SAME(count + counted.name, 6); }
  SAME(count, 11);
  SAME(static_cast<int>(Colour::green), 7); SAME(table[id & 1], id & 1 ? 24 : 6);
  SAME(total(id, 2u, lid), id + lid + 2);
  uint a = id, b = lid;
  exchange(a, b);
  SAME(a, lid); SAME(b, id);
  SAME(kind(A), 1); SAME(kind(X), 2); SAME(overloaded(X), 3); SAME(overloaded(id), 4);
  auto add = [&a, id](uint x) { return a += x + id; };
  applied(add, 1);
  SAME(a, lid + id + 1);
  auto [low, high] = Two{id, lid};
  SAME(low + high, id + lid);
  uint *anywhere = id & 1 ? static_cast<uint *>(scratch + id) : static_cast<uint *>(shared + lid);
  *anywhere = id;
  SAME(id & 1 ? scratch[id] : shared[lid], id); SAME(anywhere == nullptr, false);
  SAME(*addrspace_cast<global uint *>(static_cast<uint *>(&(scratch[64 + id] = 9))), 9);
  __remove_address_space<global float2>::type pair = {1, 2};
  SAME(max(pair, 1.5f).x, 1.5f); SAME(work_group_reduce_add(1), GROUP);
}
