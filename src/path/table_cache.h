/* A folder of files that each hold one set of tables, for processes to map and share. This is the
 * router's only I/O. It reports no failure, since a caller can always build the tables instead. */
#ifndef ML_PATH_TABLE_CACHE_H
#define ML_PATH_TABLE_CACHE_H
#include <stdint.h>

#include "base/memory.h"

/** Maps a key's file, points the sections into it, and returns the mapping. If there is no sound
 *  file, that is empty and the sections are untouched. */
ml_section ml_table_cache_load(const char *folder, uint64_t key, ml_section *sections, int count);
/** Takes a section of a loaded file out of the process's memory, until it is next read. */
void ml_table_cache_page_out(ml_section section);
void ml_table_cache_unload(ml_section file);
/** Writes a key's file unless it has one, evicting the least recently used to make room. */
void ml_table_cache_store(const char *folder, uint64_t key, const ml_section *sections, int count);
#endif
