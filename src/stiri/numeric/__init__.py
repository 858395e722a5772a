"""The kernel decorator, bit operations, and helpers for arrays and interval sets."""
