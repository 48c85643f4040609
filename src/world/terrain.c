#include "world/terrain.h"

#include "world/txn_state.h"

static ml_id stored_at(ml_txn *txn, uint64_t key) {
    const ml_idmap *stored = &txn->world->places->terrain;
    if (!stored->count) { /* one read then stands for every site */
        if (!txn->read_no_terrain) ml_txn_note_read(txn, 0, ML_SLOT_NO_TERRAIN, 0);
        txn->read_no_terrain = true;
        return 0;
    }
    ml_id id = ml_idmap_get(stored, key);
    ml_txn_note_read(txn, key, ML_SLOT_TERRAIN, id);
    return id;
}

static ml_id record_at(ml_txn *txn, ml_site site) {
    uint64_t key = ml_site_key(site.instance, site.tile);
    ml_id id = ml_idmap_get(&txn->terrain, key);
    if (!id) id = stored_at(txn, key);
    return id && ml_txn_kind(txn, id) != ML_NO_KIND ? id : 0;
}

ml_value ml_txn_terrain(ml_txn *txn, ml_site site) {
    ml_id id = record_at(txn, site);
    return id ? ml_txn_role(txn, id, ML_TERRAIN_NAME) : ML_NIL;
}

static ml_id spawn_at(ml_txn *txn, ml_site site) {
    const ml_kind *kind = txn->world->terrain;
    ml_id id = ml_txn_spawn(txn, (uint32_t)(kind - txn->world->kinds));
    if (!id) return 0;
    ml_txn_set(txn, id, ML_FIELD_X, ml_from_number(site.tile.x));
    ml_txn_set(txn, id, ML_FIELD_Y, ml_from_number(site.tile.y));
    if (site.instance)
        ml_txn_set(txn, id, (uint32_t)kind->roles[ML_ROLE_INSTANCE], ml_from_ref(site.instance));
    ml_idmap_set(&txn->terrain, ml_site_key(site.instance, site.tile), id);
    return id;
}

bool ml_txn_set_terrain(ml_txn *txn, ml_site site, ml_value name) {
    ml_id id = record_at(txn, site);
    if (!id && name != ML_NIL) id = spawn_at(txn, site);
    if (!id)
        ml_value_free(name);
    else if (name == ML_NIL && ml_txn_role(txn, id, ML_TERRAIN_GENERATION) == ML_NIL)
        ml_txn_remove(txn, id);
    else
        ml_txn_set(txn, id, (uint32_t)txn->world->terrain->roles[ML_TERRAIN_NAME], name);
    return id || name == ML_NIL;
}
