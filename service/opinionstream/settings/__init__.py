"""Settings, one group a file. Each field is both a flag and an OPINIONSTREAM_* variable."""

from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    """A group of settings. A field's docstring is its help."""

    model_config = SettingsConfigDict(
        env_prefix="OPINIONSTREAM_",
        env_ignore_empty=True,
        enable_decoding=False,
        use_attribute_docstrings=True,
        hide_input_in_errors=True,
        allow_inf_nan=False,
        frozen=True,
    )
