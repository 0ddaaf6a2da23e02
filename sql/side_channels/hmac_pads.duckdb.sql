-- Decode the key's two HMAC pads. They have a step and lines of their own, because DuckDB's errors
-- quote the failing line of a query.
-- Inputs: inner_pad, outer_pad
-- Output: inner_pad, outer_pad; one row
select
    from_hex($inner_pad) as inner_pad,
    from_hex($outer_pad) as outer_pad
