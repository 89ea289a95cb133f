// What a trial adds to a harness. It is silent unless $CRS_USES is set, as it is for a replay.
static void trial_say(const char* mark) {
  if (getenv("CRS_USES")) fputs(mark, stderr);
}

static int trial_wants(size_t number) {
  const char* uses = getenv("CRS_USES");
  return uses && number < strlen(uses) && uses[number] == '1';
}

static void trial_ran(int number) {
  static char has_run[256];
  if (!has_run[number]) fprintf(stderr, "@use%d ", number);
  has_run[number] = 1;
}

static void trial_show(const void* bytes, size_t count) {
  static char hex[2 * 8192 + 1];
  if (!bytes || !getenv("CRS_SHOW") || count > sizeof hex / 2) return;
  for (size_t i = 0; i < count; i++) snprintf(hex + 2 * i, 3, "%02x", ((const uint8_t*)bytes)[i]);
  fprintf(stderr, "@output%.*s\n", (int)(2 * count), hex);
}
