"""The order in which the bars of a score are played."""

from fractions import Fraction

from music21 import bar, repeat, spanner, stream

from latentd.chorale.notation.source import Span

_MAX_TIMES = 8


def played_spans(part: stream.Part) -> tuple[Span, ...]:
    """Follows repeat signs, endings, da capo and dal segno. music21's own can take exponential time."""
    measures = list(part.getElementsByClass(stream.Measure))
    edges = [*(Fraction(measure.offset) for measure in measures), Fraction(part.highestTime)]
    order = _with_repeats(measures, _endings(part, measures))
    spans: list[Span] = []
    for index in _with_return(measures, order):
        start = spans.pop()[0] if spans and spans[-1][1] == edges[index] else edges[index]
        spans.append((start, edges[index + 1]))
    return tuple(spans) if len(spans) > 1 else ()


def _endings(part: stream.Part, measures: list[stream.Measure]) -> dict[int, list[int]]:
    """For each bar under a bracket, the times through on which it is played."""
    index_of = {id(measure): index for index, measure in enumerate(measures)}
    endings: dict[int, list[int]] = {}
    for bracket in part.getElementsByClass(spanner.RepeatBracket):
        if under := [index_of[id(each)] for each in bracket.getSpannedElements() if id(each) in index_of]:
            endings |= dict.fromkeys(range(min(under), max(under) + 1), bracket.numberRange)
    return endings


def _with_repeats(measures: list[stream.Measure], endings: dict[int, list[int]]) -> list[int]:
    order, index, start, time = [], 0, 0, 1
    while index < len(measures):
        left, right = measures[index].leftBarline, measures[index].rightBarline
        opens = isinstance(left, bar.Repeat) and left.direction == "start"
        if index != start and (opens or (index - 1 in endings and index not in endings)):
            start, time = index, 1
        if time in endings.get(index, [time]):
            order.append(index)
            if isinstance(right, bar.Repeat) and right.direction == "end":
                if time < min(right.times or max(endings.get(index, [1])) + 1, _MAX_TIMES):
                    index, time = start, time + 1
                    continue
                start, time = index + 1, 1
        index += 1
    return order


def _with_return(measures: list[stream.Measure], order: list[int]) -> list[int]:
    """After a da capo or a dal segno, each bar is played once, as it was the last time through."""

    def marked(*kinds: type) -> list[int]:
        return [index for index in sorted(set(order)) if measures[index].recurse().getElementsByClass(kinds)]

    from_segno = marked(repeat.DalSegno, repeat.DalSegnoAlFine, repeat.DalSegnoAlCoda, repeat.AlSegno)
    if not (turns := from_segno or marked(repeat.DaCapo, repeat.DaCapoAlFine, repeat.DaCapoAlCoda)):
        return order
    first = order[: len(order) - order[::-1].index(turns[0])]
    start = next(iter(marked(repeat.Segno)), 0) if from_segno else 0
    codas = marked(repeat.Coda)
    again: list[int] = []
    for index in order:
        while again and again[-1] >= index:
            again.pop()
        again.append(index)
    stop = next(iter(marked(repeat.Fine) or codas[:-1]), len(measures))
    coda = [index for index in order if index >= codas[-1]] if len(codas) > 1 else []
    return [*first, *(index for index in again if start <= index <= stop), *coda]
