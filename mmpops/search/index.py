"""Index footage once, then ask it questions."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from mmpops.errors import InputError
from mmpops.files import Record
from mmpops.media.images import PictureLike
from mmpops.media.turning import check_rotation
from mmpops.progress_bar import progress_bar
from mmpops.runtime import SearchModel, open_model
from mmpops.search.footage import Place
from mmpops.search.gallery import Gallery, Probe, served_by
from mmpops.search.indexing import Indexer, Update
from mmpops.search.matches import Match, check_ranking
from mmpops.search.planning import Job, drop_earlier_versions, list_inputs, note_gone, plan
from mmpops.search.questions import Question, Subject, embed_subject, find_subject
from mmpops.search.store import Store
from mmpops.search.summary import Summary
from mmpops.storage.model_files import UNPINNED, ModelFiles

Paths = str | Path | Iterable[str | Path]


class PersonIndex:
    """A saved index and the model that fills it.

    >>> index = PersonIndex('my_index', model='my_model')
    >>> index.add('footage/')
    >>> index.search('scene.jpg', box=(120, 40, 180, 220))

    Args:
        folder: Made by the first :meth:`add`.
        model: A model folder, or an open model. By default the one last used to add.
        device: By default the GPU, if there is one.
    """

    def __init__(
        self,
        folder: str | Path,
        model: str | Path | SearchModel | None = None,
        device: str | None = None,
    ) -> None:
        self.folder = Path(folder).expanduser().absolute()
        self._store: Store | None = None
        self._loaded: tuple[object, Gallery] | None = None
        if model is None:
            model, *_ = self.store.model() or ('',)
            if not ModelFiles(model).exists():
                raise InputError(f'{self.folder}: its model {model} is gone; name it with --model')
        self.model = open_model(model, device) if isinstance(model, str | Path) else model
        self._saved = self.model.fingerprint()
        if not self.model.embedding_width:
            raise InputError(f'{self._saved.folder}: only detects, so it cannot search')

    @property
    def store(self) -> Store:
        self._store = self._store or Store(self.folder)
        return self._store

    def add(
        self,
        inputs: Paths,
        rate: float | None = None,
        domain: str | None = None,
        route_frames: bool | None = None,
        rotate: int | None = None,
    ) -> Summary:
        """Index images, videos and folders of them. Content that is indexed is skipped.

        A setting that is left out stays as it was for each file. Under ``torch.distributed`` the
        files are shared out, and the first process writes and counts.

        Args:
            inputs: One path or several.
            rate: Frames a second of video. Default 1.
            domain: Use this bank, and do not route. ``''`` routes again.
            route_frames: Route each frame of a video, not the video once.
            rotate: Degrees clockwise that turn the footage upright.
        """
        if rate is not None and not 0 < rate < math.inf:
            raise InputError(f'the rate must be above 0, not {rate}')
        if domain and domain not in self.model.domains:
            names = ', '.join(self.model.domains) or 'a base'
            raise InputError(f'{self._saved.folder}: has no domain {domain}, only {names}')
        check_rotation(rotate or 0)
        asked = dict(rate=rate, domain=domain, route_frames=route_frames, rotate=rotate)
        asked = {key: value or None for key, value in asked.items() if value is not None}
        summary, inputs, peers = Summary(), _listed(inputs), self.model.peers
        places = peers.from_first(lambda: list_inputs(inputs, summary))
        peers.from_first(self._create)
        with peers.holding(lambda: self.store.writing()):
            jobs = peers.from_first(lambda: self._begin(places, asked, summary))
            with progress_bar('Indexing', sum(job.source.size for job in jobs)) as advance:
                for updates in self._updates(jobs):
                    peers.from_first(partial(self._save, updates, summary))
                    advance(sum(update.share * update.source.size for update in updates))
            peers.from_first(lambda: note_gone(self.store, inputs, summary))
        return summary

    def search(
        self,
        picture: PictureLike,
        box: Sequence[float] | None = None,
        at: float | str | None = None,
        crop: bool = False,
        rotate: int | None = None,
        top: int = 10,
        threshold: float | None = None,
        sources: Paths | None = None,
    ) -> list[Match]:
        """The best matches of one :class:`Question`. The rest is as in :meth:`look_up`."""
        question = Question(picture, box, at, crop, rotate)
        return self.search_together([question], top, threshold, sources)

    def search_together(
        self,
        questions: Sequence[Question | PictureLike],
        top: int = 10,
        threshold: float | None = None,
        sources: Paths | None = None,
    ) -> list[Match]:
        """As :meth:`search`, for several pictures of one person."""
        if (
            not isinstance(questions, list | tuple)
            or isinstance(questions, Question)
            or not questions
        ):
            raise InputError('give a list of at least one picture or Question')
        asked = (own if isinstance(own, Question) else Question(own) for own in questions)
        probes = [self.embed(self.subject_of(question)) for question in asked]
        return self.look_up(probes, top, threshold, sources)

    def subject_of(self, question: Question) -> Subject:
        """Unless the question says otherwise, an indexed file is turned as it was then."""
        footage, picture = self.store.footage, question.picture
        source = footage.source_at(picture) if isinstance(picture, str | Path) else None
        if source and question.rotate is None:
            question = question._replace(rotate=footage.described(source)[1].get('rotate', 0))
        return find_subject(self.model, question)._replace(source=source)

    def embed(self, subject: Subject) -> Probe:
        """A person's embedding under each bank that the index uses."""
        with self.store.transaction():
            heights = self._gallery().heights
        return Probe(embed_subject(self.model, subject, heights), subject.source)

    def look_up(
        self,
        probes: Sequence[Probe],
        top: int = 10,
        threshold: float | None = None,
        sources: Paths | None = None,
    ) -> list[Match]:
        """The ``top`` people or appearances, best first.

        Args:
            probes: From :meth:`embed`, all of one person.
            top: Unlikely results count too.
            threshold: The least similarity of a match. By default a match is a likely result.
            sources: Search only these files and folders.
        """
        check_ranking(top, threshold)
        matches = []
        with self.store.transaction():
            gallery = self._gallery()
            if any(gallery.heights.keys() - probe.embeddings.keys() for probe in probes):
                raise InputError(f'{self.folder}: uses a bank that the query lacks; search again')
            chosen = None if sources is None else self.store.footage.under(_listed(sources))
            for hit in gallery.rank(probes, top, threshold, chosen):
                person = self.store.person(hit.picture, hit.number)
                start, end = (None, None) if person['time'] is None else (hit.start, hit.end)
                is_likely = hit.verdict == 'likely'
                matches.append(
                    Match(
                        similarity=hit.similarity,
                        probability=hit.probability,
                        verdict=hit.verdict,
                        match=is_likely if threshold is None else hit.similarity >= threshold,
                        domain=hit.domain,
                        start=start,
                        end=end,
                        **person,
                    )
                )
        return matches

    def forget(self, sources: Paths | None = None, gone: bool = False) -> int:
        """Delete all that came from these files and folders. Returns the number of files.

        With ``gone``, only files that are missing or replaced are deleted, by default all such.
        """
        self._loaded = None
        return self.store.forget(None if sources is None else _listed(sources), gone)

    def _gallery(self) -> Gallery:
        """Read again whenever the index has changed."""
        state = self.store.state()
        if not self._loaded or self._loaded[0] != state:
            self._loaded = None
            self._check_model()
            self._loaded = state, Gallery(self.store, self.model)
        return self._loaded[1]

    def _check_model(self) -> None:
        """Refuse a model whose embeddings differ from the stored ones."""
        banks, recorded, model = self.store.banks(), self.store.model(), self._saved.folder
        if banks and recorded and recorded[1] != self._saved.base:
            raise InputError(
                f'{self.folder}: was made on another base than {model} has. Use the model that '
                f'made it ({recorded[0]}), or index the footage into a new folder'
            )
        for name, digest in banks.items():
            if self._saved.domains.get(served_by(name, self._saved)) != digest:
                lost = name.removesuffix(UNPINNED)
                raise InputError(
                    f'{self.folder}: needs the domain {lost}, which {model} has changed or lost. '
                    'Bring it back with `mmpops copy`, or `mmpops forget` the sources that '
                    '`mmpops sources` lists under it and index them again'
                )

    def _create(self) -> None:
        self._store = self._store or Store(self.folder, create=True)

    def _begin(self, places: list[Place], asked: Record, summary: Summary) -> list[Job]:
        self.store.compact()
        with self.store.transaction(write=True):
            self._check_model()
            self.store.use_model(*self._saved)
        return plan(self.store, places, asked, summary)

    def _updates(self, jobs: list[Job]) -> Iterator[list[Update]]:
        """The next updates of all processes, until each has done its share of the jobs."""
        peers = self.model.peers
        own = Indexer(self.model).run(jobs[peers.rank :: peers.size])
        while any(shares := peers.gather(next(own, []))):
            yield [update for share in shares for update in share]

    def _save(self, updates: list[Update], summary: Summary) -> None:
        with self.store.transaction(write=True):
            for update in updates:
                if update.problem:
                    summary.problems.append(update.problem)
                    continue
                source = update.source
                number = self.store.add(source, update.pictures, update.complete, update.notes)
                update.count_in(summary)
                if update.complete:
                    summary.changed += drop_earlier_versions(self.store, source, number)


def _listed(paths: Paths) -> list[str | Path]:
    return [paths] if isinstance(paths, str | Path) else list(paths)
