site_name: nashflow
theme:
  name: material
  font: false
  features: [toc.follow]
markdown_extensions:
  - pymdownx.superfences
  - toc: {toc_depth: 3}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            show_source: false
            show_root_heading: true
            show_root_full_path: false
            heading_level: 3
            separate_signature: true
            show_signature_annotations: false
            merge_init_into_class: true
            members_order: source
            show_bases: false
            filters: ["!^_", "^__call__$"]
nav:
  - index.md
  - Games: [tutorial.md, games.md, solving.md, playing.md, learners.md, online.md, analysis.md, rates.md, catalogue.md]
  - Roads: [modelling.md, formats.md, command-line.md, routing.md, assignment.md]
  - Papers: [papers.md, slides.md, corrections.md]
  - Scale: [sweeps.md, gpu.md, benchmarks.md]
  - Code: [architecture.md, reference.md]
