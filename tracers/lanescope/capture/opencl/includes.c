/* Stores the files that a source includes while they still exist: many are temporary.
 *
 * Conditions are not evaluated, so a file that the compiler skips may be stored too.
 */
#include "layer.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

enum { MOST_FILES = 1024, MOST_DIRECTORIES = 64, LARGEST_FILE = 16 << 20 };

struct search {
    ls_id program;
    char *directories[MOST_DIRECTORIES];
    size_t directory_count;
    struct ls_map seen; /* by the hash of the real path */
};

/* Cuts the next word out of the options, without its quotes. */
static char *next_word(char **rest) {
    char *word = *rest + strspn(*rest, " \t\n"), *to = word, *from = word, quote = 0;
    if (!*word)
        return NULL;
    for (; *from && (quote || !strchr(" \t\n", *from)); from++) {
        if (quote ? *from == quote : *from == '"' || *from == '\'')
            quote = quote ? 0 : *from;
        else
            *to++ = *from;
    }
    *rest = *from ? from + 1 : from;
    *to = 0;
    return word;
}

static void read_directories(struct search *search, char *options) {
    for (char *word; search->directory_count < MOST_DIRECTORIES && (word = next_word(&options));)
        if (strncmp(word, "-I", 2) == 0 && (word = word[2] ? word + 2 : next_word(&options)))
            search->directories[search->directory_count++] = word;
}

static bool exists_in(const char *directory, const char *name, char *real) {
    char path[2 * PATH_MAX];
    struct stat status;
    snprintf(path, sizeof path, "%s/%s", name[0] == '/' ? "" : directory, name);
    return realpath(path, real) && stat(real, &status) == 0 && S_ISREG(status.st_mode) &&
           status.st_size <= LARGEST_FILE;
}

static bool locate(const struct search *search, const char *includer, const char *name,
                   char *real) {
    char beside[PATH_MAX];
    if (*includer) {
        snprintf(beside, sizeof beside, "%.*s", (int)(strrchr(includer, '/') - includer), includer);
        if (exists_in(beside, name, real))
            return true;
    }
    for (size_t i = 0; i < search->directory_count; i++)
        if (exists_in(search->directories[i], name, real))
            return true;
    return exists_in(".", name, real);
}

static char *read_text(const char *path) {
    char *text = NULL;
    size_t capacity = 0;
    FILE *file = fopen(path, "re");
    if (file && getdelim(&text, &capacity, 0, file) < 0) {
        free(text);
        text = strdup("");
    }
    if (file)
        fclose(file);
    return text;
}

static void scan(struct search *search, const char *includer, const char *source);

static void store(struct search *search, const char *includer, const char *name) {
    char path[PATH_MAX];
    char *text = locate(search, includer, name, path) ? read_text(path) : NULL;
    if (!text)
        return;
    struct ls_metadata record = ls_metadata_begin("header", search->program);
    ls_metadata_text(&record, "name", name);
    ls_metadata_text(&record, "includer", includer);
    ls_metadata_text(&record, "path", path);
    ls_metadata_code(&record, "source", text, strlen(text));
    ls_metadata_end(&record);
    uint64_t key = ls_key_of(path, strlen(path));
    if (!ls_map_get(&search->seen, key) && search->seen.count < MOST_FILES &&
        ls_map_put(&search->seen, key, search))
        scan(search, path, text);
    free(text);
}

static void scan(struct search *search, const char *includer, const char *source) {
    for (const char *hash = source; (hash = strchr(hash, '#')); hash++) {
        const char *word = hash + 1 + strspn(hash + 1, " \t");
        if (strncmp(word, "include", 7) != 0)
            continue;
        const char *opening = word + 7 + strspn(word + 7, " \t");
        if (*opening != '"' && *opening != '<')
            continue;
        char *name = strndup(opening + 1, strcspn(opening + 1, "\">\n"));
        if (name)
            store(search, includer, name);
        free(name);
    }
}

void log_includes(ls_id program, const char *source, const char *options) {
    struct search search = {.program = program};
    char *words = source ? strdup(options ? options : "") : NULL;
    if (!words)
        return;
    read_directories(&search, words);
    scan(&search, "", source);
    free(search.seen.slots);
    free(words);
}
