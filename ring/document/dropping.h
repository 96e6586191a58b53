// What a drop and its undo do to the document. Pure functions.
#pragma once

#include "ring/document/document.h"

namespace dendro {

// True if a grant names it.
bool has_grant_on_company(const Document& document, const std::string& company);
// True if it has settings, marks or a grant that names it.
bool knows_company(const Document& document, const std::string& company);

// Requires the present bucket of a company or a table.
void hide_in(Document& document, const BucketId& bucket, std::int64_t until, std::uint64_t count);
// Requires one that is hidden, and whose name the document gives to nothing else. It is as it was, but for the tokens
// and roles that have been revoked or changed by themselves since.
void bring_back_in(Document& document, const BucketId& bucket);
// Requires that its data is gone.
void forget_hidden(Document& document, const BucketId& bucket);

}  // namespace dendro
