// What a compiler's PTX can hold. kernels.ptx is NVIDIA's, from this; remake.py makes it again.
float inner(float x, uint lane)
{
  if (lane % 4 == 0)
    for (uint k = 0; k < lane + 1; k++)
      x = x * 0.5f + 1.0f;
  return x;
}

float outer(float x, uint lane) { return inner(x, lane) + clamp(sin(x), 0.0f, 1.0f); }

kernel void inlined(global float *data)
{
  uint i = get_global_id(0);
  data[i] = outer(data[i], i % 32);
}

__attribute__((noinline)) void mark(global float *data, uint i)
{
  if (i % 2)
    data[i] = 7.0f;
}

kernel void called(global float *data)
{
  uint i = get_global_id(0);
  if (i % 32 < 16)
    mark(data, i);
  data[i] += 1.0f;
}

kernel void early(global float *data, uint n)
{
  uint i = get_global_id(0);
  if (i >= n)
    return;
  data[i] = 2.0f;
}

__attribute__((noinline)) void leave_if(uint wanted)
{
#ifdef __NV_CL_C_VERSION
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p exit; }" ::"r"(wanted));
#endif
}

kernel void leaves(global float *data)
{
  uint i = get_global_id(0);
  data[i] = 3.0f;
  leave_if(i % 32 >= 8 || get_group_id(0) == 1);
  data[i] = 3.0f + i / get_global_size(0);
}

kernel __attribute__((reqd_work_group_size(64, 1, 1))) void
halves(global float *data, local float *part)
{
  uint l = get_local_id(0);
  part[l] = data[get_global_id(0)];
  for (uint stride = get_local_size(0) / 2; stride > 0; stride /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l < stride)
      part[l] += part[l + stride];
  }
  if (l == 0)
    data[get_global_id(0)] = part[0];
}

kernel void cube(global float *data)
{
  size_t x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
  size_t i = (z * get_global_size(1) + y) * get_global_size(0) + x;
  if (get_group_id(0) == 1 && get_group_id(1) == 2 && get_group_id(2) == 1)
    for (int k = 0; k < 20000; k++)
      data[i] = data[i] * 0.5f + 1.0f;
}

typedef struct {
  float scale;
  uint ways[3];
} Choice;
constant float steps[4] = {1.0f, 2.0f, 4.0f, 8.0f};

kernel void chooses(global float *data, Choice choice)
{
  uint i = get_global_id(0);
  switch ((i + choice.ways[0]) % 8) {
  case 0: data[i] = choice.scale; break;
  case 1: data[i] *= steps[i % 4]; break;
  case 2: data[i] = data[i] * data[i]; break;
  case 3: data[i] = -data[i]; break;
  case 4: data[i] -= 1.0f; break;
  case 5: printf("} // ret; %u\n", i); break;
  }
}

kernel void nothing(void) {}

#line 40 "a header.h"
void twice(global float *data, uint i) { data[i] *= 2.0f; }
#line 103 "program.cl"
kernel void included(global float *data) { twice(data, get_global_id(0)); }
