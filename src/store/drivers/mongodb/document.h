/* An entity as a document that reads well in MongoDB's tools. docs/databases.md gives the form.
 * Equal entities give equal bytes. Only declared names become keys: all other text is a value. */
#ifndef ML_STORE_DRIVERS_MONGODB_DOCUMENT_H
#define ML_STORE_DRIVERS_MONGODB_DOCUMENT_H
#include "store/drivers/mongodb/connection.h"
#include "world/world.h"

/** How each kind's fields are shown. It borrows from the world's schema, and ends with it. */
typedef struct ml_document_schema ml_document_schema;

ml_document_schema *ml_document_schema_new(const ml_world *world);
void ml_document_schema_free(ml_document_schema *schema);

/** False for a field that the runtime keeps for itself. */
bool ml_document_shows(const ml_document_schema *schema, ml_record record, uint64_t field);
/** Replaces what `document` holds. */
void ml_document_build(const ml_document_schema *schema, ml_record record, bson_t *document);

/** The game's kinds do, and of the runtime's, the terrain that rules have set. */
bool ml_kind_has_documents(const ml_world *world, const ml_kind *kind);
/** The record may be of no entity. */
bool ml_has_document(const ml_world *world, ml_record record);
#endif
