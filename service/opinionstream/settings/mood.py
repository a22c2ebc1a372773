from pydantic import Field, field_validator

from opinionstream.settings import Settings


class MoodSettings(Settings):
    """Mood"""

    subjects: dict[str, tuple[str, ...]] = Field({})
    """Subjects to find in the text: 'acme=acme,@acmehelp;launch=#launchday,new phone'."""

    max_subjects: int = Field(50, ge=0, le=1_000)
    """The most subjects taken from records. Further ones are counted together as (other)."""

    @field_validator("subjects", mode="before")
    @classmethod
    def _parse_lists(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        subjects: dict[str, tuple[str, ...]] = {}
        for entry in filter(str.strip, value.split(";")):
            name, equals, listed = (part.strip() for part in entry.partition("="))
            words = listed if equals else name
            keywords = tuple(filter(None, map(str.strip, words.split(","))))
            if not name or not keywords or "," in name or "=" in listed:
                raise ValueError(f"cannot read {entry!r}; write name=keyword,keyword;name=keyword")
            subjects[name] = subjects.get(name, ()) + keywords
        return subjects
