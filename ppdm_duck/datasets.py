"""A synthetic grocery dataset for examples and experiments."""

import numpy as np
import polars as pl

# For each trip type: the probability that an order has it, and each product's purchase probability.
_TRIP_TYPES = {
    "breakfast": (
        0.30,
        {"whole milk": 0.6, "cereal": 0.45, "eggs": 0.4, "bread": 0.5, "butter": 0.3},
    ),
    "pasta night": (
        0.16,
        {"spaghetti": 0.8, "tomato sauce": 0.7, "parmesan": 0.4, "red wine": 0.25},
    ),
    "salad": (
        0.20,
        {"lettuce": 0.7, "tomatoes": 0.65, "cucumber": 0.5, "feta": 0.25, "olives": 0.2},
    ),
    "baking": (
        0.09,
        {"flour": 0.8, "sugar": 0.6, "butter": 0.6, "eggs": 0.6, "dark chocolate": 0.3},
    ),
    "game night": (0.11, {"beer": 0.75, "crisps": 0.7, "frozen pizza": 0.45, "cola": 0.35}),
    "fruit bowl": (0.28, {"bananas": 0.65, "apples": 0.55, "oranges": 0.35, "yogurt": 0.3}),
    "cleaning": (0.10, {"dish soap": 0.55, "sponges": 0.4, "bin bags": 0.45, "white paper": 0.5}),
    "baby": (0.06, {"nappies": 0.85, "baby wipes": 0.7, "baby food": 0.5, "coffee": 0.35}),
    "coffee break": (0.17, {"coffee": 0.7, "skim milk": 0.08, "biscuits": 0.4, "tea": 0.25}),
    # The examples' sensitive association: buyers of skim milk tend to buy green paper.
    "green living": (0.05, {"skim milk": 0.9, "green paper": 0.85, "tofu": 0.3, "muesli": 0.35}),
}
_BASE_PURCHASE_PROBABILITY = 0.008  # of every product, whatever the trip type
_STORES = ["Harbour", "Hillside", "Old Town", "Station"]


def demo_store(orders: int = 20_000, *, seed: int = 0) -> pl.DataFrame:
    """Generate the order lines of a synthetic grocery store.

    Args:
        orders: The number of orders to simulate. An order that draws no product has no rows.
        seed: The seed of the random generator. Equal arguments give equal rows.

    Returns:
        One row per order and product, with the columns `order_id`, `store`, `customer`, `sku`,
        `qty` and `price`.

    Raises:
        ValueError: `orders` or `seed` is negative.

    Example:
        >>> import ppdm_duck as ppdm
        >>> ppdm.demo_store(100).columns
        ['order_id', 'store', 'customer', 'sku', 'qty', 'price']
    """
    rng = np.random.default_rng(seed)
    products = sorted({product for _, by_product in _TRIP_TYPES.values() for product in by_product})
    trip_probabilities = np.array([probability for probability, _ in _TRIP_TYPES.values()])
    purchase_probabilities = np.array(
        [
            [by_product.get(product, 0) for product in products]
            for _, by_product in _TRIP_TYPES.values()
        ]
    )

    has_trip = rng.random((orders, len(trip_probabilities))) < trip_probabilities
    # An order without a trip type gets one at random.
    fallback_trips = rng.choice(
        len(trip_probabilities), orders, p=trip_probabilities / trip_probabilities.sum()
    )
    has_trip[np.arange(orders), fallback_trips] |= ~has_trip.any(axis=1)
    skip_probabilities = np.exp(has_trip @ np.log1p(-purchase_probabilities)) * (
        1 - _BASE_PURCHASE_PROBABILITY
    )
    order_indices, product_indices = np.nonzero(
        rng.random(skip_probabilities.shape) > skip_probabilities
    )
    customer_indices = rng.integers(0, orders // 6 + 1, orders)[order_indices]
    return pl.DataFrame(
        {
            "order_id": 100_001 + order_indices,
            "store": pl.Series(_STORES).gather(customer_indices % len(_STORES)),
            "customer": 5001 + customer_indices,
            "sku": pl.Series(products).gather(product_indices),
            "qty": rng.geometric(0.7, len(order_indices)),
            "price": (rng.integers(8, 70, len(products)) * 10 - 1)[product_indices] / 100,
        }
    )
