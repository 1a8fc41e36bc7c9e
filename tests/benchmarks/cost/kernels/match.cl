kernel void early(global const uchar *text, global const uchar *word, global int *found, int length) {
  int i = get_global_id(0), k = 0;
  while (k < length && text[i + k] == word[k]) k++;
  if (k == length) atomic_inc(found);
}

kernel void whole(global const uchar *text, global const uchar *word, global int *found, int length) {
  int i = get_global_id(0), differing = 0;
  for (int k = 0; k < length; k++) differing += text[i + k] != word[k];
  if (differing < 2) atomic_inc(found);
}
