"""Partners by structure and weights, for nodes with no recorded origin.

Nodes that are unmistakable are paired first. From every pair the pairing then grows to operands
and to users. A weaker rule takes one step only when no stronger rule has any left, so a guess is
made only where nothing better is known. Each rule sees each pair once.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterator
from functools import cache

from irviz.analysis.diffing.content import is_literal, kind, label, operands
from irviz.analysis.diffing.pairing import Pair, Partners, groups
from irviz.ir import Constant, Expr, Function, Var

Signature = Callable[[Expr], Hashable]
Add = Callable[[Expr, Expr], None]
# A rule takes one step each time it is advanced, and says whether it had one to take.
Rule = Iterator[bool]
_OLD, _NEW = 0, 1


def pair_by_structure(pairing: Partners) -> None:
    """Add to `pairing` what the shapes of the two graphs suggest."""
    if all(pairing.unpaired()):
        _Grower(pairing).grow()


class _Grower:
    def __init__(self, pairing: Partners) -> None:
        self._pairing = pairing
        self._partners = pairing.new_of, pairing.old_of
        self._unpaired = pairing.unpaired()
        self._unfinished = pairing.pairs
        self._label = cache(lambda node: hash(label(node)))
        self._deep_hashes = self._hash_deeply(_OLD), self._hash_deeply(_NEW)
        # A part of a recorded replacement is new, so no guess is made about it.
        lineages = {node.lineage for node in pairing.old_order}
        self._recorded_as_new = {node for node in self._unpaired[_NEW] if node.made_for in lineages}

    def grow(self) -> None:
        old_hashes, new_hashes = self._deep_hashes
        self._pair_unique(old_hashes.get, new_hashes.get)
        self._pair_unique(self._with_weights, self._with_weights)
        same_users = _ReadyUsers(self._pairing, self._label, self._label)
        same_kind_users = _ReadyUsers(self._pairing, kind, lambda literal: None)
        shuffled_users = _ReadyUsers(self._pairing, kind, lambda literal: None, any_order=True)
        rules = [
            self._down(old_hashes.get, new_hashes.get, exact=True),
            same_users.unique(self._pairing.add),
            self._down(self._with_operand_labels),
            self._down(self._label),
            same_kind_users.unique(self._guess),
            self._down(kind),
            self._by_name(),
            same_users.in_order(self._pairing.add),
            shuffled_users.unique(self._guess),
            self._down(self._non_literal_operands(_OLD), self._non_literal_operands(_NEW)),
            self._leftover_links(),
            self._leftover_literals(),
        ]
        while any(next(rule) for rule in rules):
            pass

    def _guess(self, old: Expr, new: Expr) -> None:
        if new not in self._recorded_as_new:
            self._pairing.add(old, new)

    def _hash_deeply(self, side: int) -> dict[Expr, int]:
        """For each unpaired node, a hash of all that it is computed from."""
        hashes: dict[Expr, int] = {}
        for node in self._unpaired[side]:
            parts = [hashes.get(part) or self._token(side, part) for part in node.children]
            hashes[node] = hash((self._label(node), *parts))
        return hashes

    def _token(self, side: int, node: Expr) -> int:
        """The same number for both nodes of a pair."""
        return (node if side == _OLD else self._pairing.old_of[node]).serial

    def _pair_unique(self, old_signature: Signature, new_signature: Signature) -> None:
        for olds, news in groups(*self._pairing.unpaired(), old_signature, new_signature):
            # A literal takes its identity from its user: the same number may turn up anywhere.
            if len(olds) == len(news) == 1 and not is_literal(olds[0]):
                self._pairing.add(olds[0], news[0])

    def _with_weights(self, node: Expr) -> Hashable:
        weights = [self._label(part) for part in node.children if _is_weight(part)]
        is_telling = weights and not isinstance(node, Function)
        return (kind(node), *weights) if is_telling and node not in self._recorded_as_new else None

    def _with_operand_labels(self, node: Expr) -> Hashable:
        return self._label(node), *map(self._label, node.children)

    def _non_literal_operands(self, side: int) -> Signature:
        """Equal for two nodes that read the same values, whatever they do with them."""

        def signature(node: Expr) -> Hashable:
            parts = [part for part in node.children if not is_literal(part)]
            if not parts or any(part not in self._partners[side] for part in parts):
                return None
            return tuple([self._token(side, part) for part in parts])

        return signature

    def _down(
        self, old_signature: Signature, new_signature: Signature | None = None, exact: bool = False
    ) -> Rule:
        """Pair the operands of a pair that agree in signature.

        Each such rule looks only at the pairs that the one made before it could not finish.
        """
        signatures = old_signature, new_signature or old_signature
        add = self._pairing.add if exact else self._guess
        source, self._unfinished = self._unfinished, []
        unfinished = self._unfinished

        def steps() -> Rule:
            for pair in _as_it_grows(source):
                if pair and not self._pair_operands(pair, signatures, add, exact):
                    unfinished.append(pair)
                if pair is None or not exact:
                    yield pair is not None

        return steps()

    def _pair_operands(
        self, pair: Pair, signatures: tuple[Signature, Signature], add: Add, exact: bool
    ) -> bool:
        """Pair them in place, or else where alone. Says whether one side has none left."""
        (new_of, old_of), (olds, news) = self._partners, map(operands, pair)
        for old, new in zip(olds, news, strict=False):
            if old not in new_of and new not in old_of:
                signature = signatures[_OLD](old)
                if signature is not None and signature == signatures[_NEW](new):
                    add(old, new)
        free_olds = [part for part in olds if part not in new_of]
        free_news = free_olds and [part for part in news if part not in old_of]
        if not free_news:
            return True
        for group in groups(dict.fromkeys(free_olds), dict.fromkeys(free_news), *signatures):
            if exact or len(group[_OLD]) == len(group[_NEW]) == 1:
                for partners in zip(*group, strict=False):
                    add(*partners)
        return False

    def _by_name(self) -> Rule:
        def named_kind(node: Expr) -> Hashable:
            name = node.name_hint if isinstance(node, Var) else node.span and node.span.tensor
            return (name, kind(node)) if name else None

        for olds, news in groups(*self._pairing.unpaired(), named_kind):
            if len(olds) == len(news) == 1:
                self._guess(olds[0], news[0])
                yield True
        while True:
            yield False

    def _leftover_links(self) -> Rule:
        """Pair a stretch that changes cut off at both ends, by two ops in a row."""
        olds, news = self._pairing.unpaired()

        def link_among(nodes: list[Expr]) -> Signature:
            free = {node for node in nodes if not (is_literal(node) or isinstance(node, Var))}

            def signature(node: Expr) -> Hashable:
                parts = [kind(part) for part in node.children if part in free]
                return (self._label(node), *parts) if parts else None

            return signature

        for group in groups(olds, news, link_among(olds), link_among(news)):
            if len(group[_OLD]) == len(group[_NEW]) == 1:
                self._guess(group[_OLD][0], group[_NEW][0])
                yield True
        while True:
            yield False

    def _leftover_literals(self) -> Rule:
        def weight(node: Expr) -> Hashable:
            return self._label(node) if _is_weight(node) else None

        for olds, news in groups(*self._pairing.unpaired(), weight):
            for pair in zip(olds, news, strict=False):
                self._guess(*pair)
        while True:
            yield False


class _ReadyUsers:
    """Groups the unpaired nodes whose operands, literals aside, are all paired with each other."""

    def __init__(
        self, pairing: Partners, own: Signature, of_literal: Signature, *, any_order: bool = False
    ) -> None:
        self._pairing = pairing
        self._own, self._of_literal, self._any_order = own, of_literal, any_order
        self._partners = pairing.new_of, pairing.old_of
        self._lacking: tuple[dict[Expr, int], ...] = {}, {}
        self._waiting: tuple[dict[Expr, list[Expr]], ...] = defaultdict(list), defaultdict(list)
        self._ambiguous: deque[tuple[list[Expr], list[Expr]]] = deque()

    def unique(self, add: Add) -> Rule:
        """Pair those that are alone in their group."""
        for side, nodes in enumerate(self._pairing.unpaired()):
            for node in nodes:
                parts = {part for part in node.children if not is_literal(part)}
                self._lacking[side][node] = len(parts)
                for part in parts:
                    self._waiting[side][part].append(node)
        for pair in _as_it_grows(self._pairing.pairs):
            if pair is None:
                yield False
            elif pair[_OLD] in self._waiting[_OLD] or pair[_NEW] in self._waiting[_NEW]:
                olds, news = self._released(_OLD, pair[_OLD]), self._released(_NEW, pair[_NEW])
                for group in groups(olds, news, self._signature(_OLD), self._signature(_NEW)):
                    if len(group[_OLD]) == len(group[_NEW]) == 1:
                        add(group[_OLD][0], group[_NEW][0])
                    else:
                        self._ambiguous.append(group)
                yield True

    def in_order(self, add: Add) -> Rule:
        """Pair the members of the other groups, in program order."""
        while True:
            while self._ambiguous:
                olds, news = self._ambiguous.popleft()
                free_olds = (node for node in olds if node not in self._partners[_OLD])
                free_news = (node for node in news if node not in self._partners[_NEW])
                for pair in zip(free_olds, free_news, strict=False):
                    add(*pair)
                    yield True
            yield False

    def _released(self, side: int, paired: Expr) -> list[Expr]:
        waiters, lacking = self._waiting[side].pop(paired, []), self._lacking[side]
        for node in waiters:
            lacking[node] -= 1
        return [node for node in waiters if not lacking[node] and node not in self._partners[side]]

    def _signature(self, side: int) -> Signature:
        def token(part: Expr) -> Hashable:
            if is_literal(part):
                return self._of_literal(part)
            return part if side == _OLD else self._pairing.old_of[part]

        if self._any_order:
            return lambda node: (
                self._own(node),
                frozenset(Counter(map(token, node.children)).items()),
            )
        return lambda node: (self._own(node), *map(token, node.children))


def _as_it_grows(pairs: list[Pair]) -> Iterator[Pair | None]:
    """Each pair once, and None for as long as there is no new one."""
    seen = 0
    while True:
        while seen < len(pairs):
            seen += 1
            yield pairs[seen - 1]
        yield None


def _is_weight(node: Expr) -> bool:
    """Whether `node` is a constant too large to be the same as another by chance."""
    size = getattr(node.tensor.type, "size", 0) if isinstance(node, Constant) else 0
    return isinstance(size, int) and size > 8
