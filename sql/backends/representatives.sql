-- Map each variant to its representative, if the two differ. Most columns have no such variant.
-- Inputs: equivalence_classes(variant, representative)
-- Output: variant, representative; one row per variant that is not its own representative
select distinct variant, representative from $equivalence_classes as classes where variant <> representative
