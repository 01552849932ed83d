"""Electronic invoices for point-of-sale programs: one sale, one invoice, whatever fails.

Open a `Talonario`, set up an issuer on it, and call the issuer's `issue` with a key and an invoice.
"""

from ._api.talonario import *  # noqa: F403
from ._api.talonario import __all__ as __all__
