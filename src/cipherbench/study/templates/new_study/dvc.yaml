stages:
  describe_machine:
    cmd: python -m cipherbench.study describe --profile ${profile}
    always_changed: true
    outs:
      - paper_repro/${profile}/conditions.json
      - paper_repro/${profile}/inputs

  measure_{{ name }}:
    cmd: python -m cipherbench.study measure {{ name }} --profile ${profile}
    deps:
      - paper_repro/${profile}/conditions.json
      - paper_repro/${profile}/inputs/{{ name }}.json
    params:
      - profiles.${profile}.{{ name }}
    outs:
      - paper_repro/${profile}/measured/{{ name }}

  reproduce_{{ name }}:
    cmd: python -m cipherbench.study report {{ name }} --profile ${profile}
    deps:
      - data/source/{{ name }}
      - notebooks/{{ notebook }}
      - paper_repro/${profile}/measured/{{ name }}
    outs:
      - paper_repro/${profile}/{{ name }}

  write_index:
    cmd: python -m cipherbench.study index --profile ${profile}
    deps:
      - paper_repro/${profile}/{{ name }}
    outs:
      - paper_repro/${profile}/index.html
      - paper_repro/${profile}/overview
