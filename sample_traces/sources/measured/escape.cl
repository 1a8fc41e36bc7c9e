// The Mandelbrot set in fixed point, so that every device gives the same picture.
// Work-groups inside the set take far longer than those outside it.
#define ONE 4096

kernel void escape(global uchar *turns, int limit)
{
  int px = get_global_id(0), py = get_global_id(1);
  int cx = px * 12 - 9000, cy = py * 12 - 4600;

  int x = 0, y = 0, n = 0;
  while (n < limit && x * x + y * y < 4 * ONE * ONE) {
    int next = (x * x - y * y) / ONE + cx;
    y = 2 * x * y / ONE + cy;
    x = next;
    n++;
  }
  turns[py * get_global_size(0) + px] = n;
}
