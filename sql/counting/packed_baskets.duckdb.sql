-- Pack all baskets into chunks of bytes. A list of lists would take several times the memory.
-- Inputs: pack, encoded_baskets(codes)
-- Output: chunk; one row per batch of baskets
select chunk from (select $pack(codes) as chunk from $encoded_baskets) where chunk is not null
