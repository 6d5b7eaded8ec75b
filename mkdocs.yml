# The manual, which Zensical builds.
site_name: symsom
theme:
  font: false
  features: [navigation.sections, content.code.copy]
markdown_extensions:
  - pymdownx.superfences
  - pymdownx.highlight
  - pymdownx.snippets: {check_paths: true}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: {warn_missing_types: false}
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            show_bases: false
            show_root_heading: true
            show_source: false
nav:
  - Start: [index.md, installing.md, tutorial.md, migrating.md]
  - How to:
      - segmentation.md
      - monitoring.md
      - predicting.md
      - climate.md
      - tables.md
      - files.md
      - statistics.md
      - gallery.md
      - report.md
      - large-data.md
      - saving.md
  - Explanation:
      - method.md
      - clustering.md
      - anomalies.md
      - de-carvalho.md
      - performance.md
      - architecture.md
  - Reference:
      - api.md
      - command-line.md
      - datasets.md
      - embedding.md
      - glossary.md
      - changelog.md
      - contributing.md
