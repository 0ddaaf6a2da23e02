-- Validate the options of a stored macro, which no Python code has checked.
-- The macro's parameters ppdm_min_count and ppdm_min_support must be in scope.
-- Inputs: margin_argument, max_margin
-- Output: message; one row per invalid option
select 'Give min_support, a fraction above 0 and at most 1, or min_count, a whole number.' as message
where not coalesce(
    case
        when ppdm_min_count is null then ppdm_min_support > 0 and ppdm_min_support <= 1
        else ppdm_min_support is null and ppdm_min_count >= 1 and ppdm_min_count % 1 = 0
    end,
    false
)
union all
select 'margin is a fraction from 0 to ' || $max_margin || '.'
where not coalesce($margin_argument between 0 and $max_margin, false)
