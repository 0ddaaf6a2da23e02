"""Methods that rank baskets and items, in portable SQL.

Each method prioritizes a secret's supporting baskets, selects as many as its quotas require, and
chooses a victim item in each. A basket's degree is the number of secrets that it supports.
"""

from collections.abc import Callable

from ppdm_duck.engine.steps import Step, load_materialized, load_view
from ppdm_duck.hiding.methods.method import Method
from ppdm_duck.hiding.problem import HidingProblem


def propose_iga(problem: HidingProblem) -> Step:
    """Delete the item that the most secrets share, so that one deletion serves several."""
    return load_view(
        "hiding/ranking/most_shared_victims",
        selected_baskets=_select_baskets(problem, _prioritize_highest_degree(problem)),
        quotas=problem.quotas,
        distinct_items=problem.secrets.patterns.distinct_items,
        item_supports=_count_item_supports(problem),
    )


def propose_swa(problem: HidingProblem) -> Step:
    """Edit the shortest baskets of each window, which have the fewest patterns to lose."""
    secrets, priorities = problem.secrets, _prioritize_shortest(problem)
    if problem.options.window is not None:
        priorities = load_view(
            "hiding/ranking/windowed_priorities",
            basket_priorities=priorities,
            window_size=int(problem.options.window),
            lines=secrets.baskets.lines,
            sensitive_baskets=problem.sensitive_baskets,
        )
    return load_view(
        "hiding/ranking/most_shared_in_basket_victims",
        selected_baskets=_select_baskets(problem, priorities),
        quotas=problem.quotas,
        distinct_items=secrets.patterns.distinct_items,
        supporting_baskets=secrets.supporting_baskets,
    )


def propose_naive(problem: HidingProblem) -> Step:
    """Delete all of a secret's items from the baskets of lowest degree."""
    victims = load_view(
        "hiding/ranking/all_items_as_victims",
        selected_baskets=_select_baskets(problem, _prioritize_lowest_degree(problem)),
        distinct_items=problem.secrets.patterns.distinct_items,
    )
    return prevent_empty_baskets(problem, victims, problem.secrets.sensitive_lines)


def propose_minfia(problem: HidingProblem) -> Step:
    """Delete the least frequent item, which is in the fewest other patterns."""
    return _choose_by_support(problem, _prioritize_lowest_degree(problem), most_frequent=False)


def propose_maxfia(problem: HidingProblem) -> Step:
    """Delete the most frequent item, whose support is furthest above the threshold."""
    return _choose_by_support(problem, _prioritize_lowest_degree(problem), most_frequent=True)


def propose_rra(problem: HidingProblem) -> Step:
    """Delete a secret's items round-robin, from the baskets of highest degree."""
    return _choose_round_robin(problem, _prioritize_highest_degree(problem))


def propose_ra(problem: HidingProblem) -> Step:
    """Delete a random item of the secret from the baskets of highest degree."""
    victims = load_view(
        "hiding/ranking/random_victims",
        selected_baskets=_select_baskets(problem, _prioritize_highest_degree(problem)),
        distinct_items=problem.secrets.patterns.distinct_items,
    )
    return prevent_empty_baskets(problem, victims, problem.secrets.sensitive_lines)


def propose_algo2b(problem: HidingProblem) -> Step:
    """Delete the most frequent item from the shortest baskets."""
    return _choose_by_support(problem, _prioritize_shortest(problem), most_frequent=True)


def propose_algo2c(problem: HidingProblem) -> Step:
    """Delete a secret's items round-robin, from random baskets."""
    priorities = load_view(
        "hiding/ranking/random_order", supporting_baskets=problem.secrets.supporting_baskets
    )
    return _choose_round_robin(problem, priorities)


def prevent_empty_baskets(problem: HidingProblem, victims: Step, basket_codes: Step) -> Step:
    """Return `victims` without one item of each basket that they would empty.

    This is unnecessary if all secrets rank their items in the same order.
    """
    return load_materialized(
        "hiding/edits/prevent_empty_baskets",
        victims=victims,
        basket_codes=basket_codes,
        item_variants=problem.secrets.item_variants,
        pattern_items=problem.secrets.pattern_items,
        item_supports=_count_item_supports(problem),
    )


def _prioritize_shortest(problem: HidingProblem) -> Step:
    return load_view("hiding/ranking/shortest_first", inverted_file=problem.secrets.inverted_file)


def _prioritize_lowest_degree(problem: HidingProblem) -> Step:
    return load_view(
        "hiding/ranking/lowest_degree_first", inverted_file=problem.secrets.inverted_file
    )


def _prioritize_highest_degree(problem: HidingProblem) -> Step:
    return load_view(
        "hiding/ranking/highest_degree_first", inverted_file=problem.secrets.inverted_file
    )


def _select_baskets(problem: HidingProblem, priorities: Step) -> Step:
    """Return the baskets that must stop supporting each `pattern`, lowest `priority` first."""
    return load_materialized(
        "hiding/ranking/select_baskets",
        basket_priorities=priorities,
        quotas=problem.quotas,
        quota_baskets=problem.quota_baskets,
        sensitive_baskets=problem.sensitive_baskets,
    )


def _count_item_supports(problem: HidingProblem) -> Step:
    return load_materialized(
        "hiding/ranking/item_supports",
        matching_lines=problem.secrets.matching_lines,
        item_variants=problem.secrets.item_variants,
    )


def _choose_by_support(problem: HidingProblem, priorities: Step, *, most_frequent: bool) -> Step:
    return load_view(
        "hiding/ranking/victims_by_support",
        selected_baskets=_select_baskets(problem, priorities),
        distinct_items=problem.secrets.patterns.distinct_items,
        item_supports=_count_item_supports(problem),
        sign=-1 if most_frequent else 1,
    )


def _choose_round_robin(problem: HidingProblem, priorities: Step) -> Step:
    victims = load_view(
        "hiding/ranking/round_robin_victims",
        selected_baskets=_select_baskets(problem, priorities),
        distinct_items=problem.secrets.patterns.distinct_items,
        seed_row=problem.seed,
    )
    return prevent_empty_baskets(problem, victims, problem.secrets.sensitive_lines)


def _declare_method(
    propose: Callable[[HidingProblem], Step], citation: str, *supported_options: str
) -> Method:
    return Method(propose, "ranking", citation, supported_options, is_portable=True)


_OLIVEIRA_2002, _OLIVEIRA_2003 = "Oliveira and Zaïane 2002", "Oliveira and Zaïane 2003"

METHODS = {
    "iga": _declare_method(propose_iga, _OLIVEIRA_2002, "disclosure"),
    "swa": _declare_method(
        propose_swa, _OLIVEIRA_2003, "disclosure", "disclosure per secret", "window"
    ),
    "naive": _declare_method(propose_naive, _OLIVEIRA_2002, "disclosure"),
    "minfia": _declare_method(propose_minfia, _OLIVEIRA_2002, "disclosure"),
    "maxfia": _declare_method(propose_maxfia, _OLIVEIRA_2002, "disclosure"),
    "rra": _declare_method(propose_rra, _OLIVEIRA_2003, "disclosure"),
    "ra": _declare_method(propose_ra, _OLIVEIRA_2003, "disclosure"),
    "algo2b": _declare_method(propose_algo2b, "Verykios et al. 2004"),
    "algo2c": _declare_method(propose_algo2c, "Verykios et al. 2004"),
}
