// Changes to the tables of a cluster document. Each may be given its own result again.
#pragma once

#include "ring/document/document.h"

namespace dendro {

Status check_table_name(std::string_view name);

// Defines a table, or changes it to `wanted`, whose fields are known by name and have no numbers yet.
Status put_table(Document& document, const std::string& name, Schema wanted, std::uint32_t random);
// Brings a table of a backup back, with its numbers. One that is still there gets only the fields it has lost since.
Status restore_table(Document& document, const std::string& name, const Schema& saved, std::uint32_t random);
// Whether the records that a backup has in that bucket are this table's.
bool takes_backup_of(std::string_view table, const Schema& schema, std::string_view bucket);
void remove_table(Document& document, const std::string& name);
// Says that every node has caught up with the indexes as they were set at that epoch.
void finish_indexes(Document& document, const std::string& name, std::uint64_t reindexed);

}  // namespace dendro
