site_name: symsom
docs_dir: ../docs
site_dir: ../site
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
validation:
  anchors: warn
  omitted_files: warn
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
  - index.md
  - installing.md
  - tutorial.md
  - Data: [tables.md, files.md, datasets.md, large-data.md]
  - Models: [method.md, clustering.md, saving.md, de-carvalho.md, migrating.md]
  - Pictures: [gallery.md, report.md, climate.md]
  - Interfaces: [api.md, command-line.md, embedding.md]
  - Project: [performance.md, architecture.md, contributing.md, changelog.md]
