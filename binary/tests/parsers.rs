//! The parsers of what applications pass in: options and program binaries.

use clast_binary::limits::MAX_OPTIONS_BYTES;
use clast_binary::options::{Macro, OptionError, Options, Stage, Standard};
use clast_binary::program::{BinaryError, Program, ProgramKind};
use clast_binary::shader::DataImage;

fn parse(text: &str) -> Result<Options, OptionError> {
    Options::parse(text.as_bytes(), Stage::Build)
}

#[test]
fn directories_in_every_spelling() {
    for text in [
        r#"-I"/a b""#,
        r#"-I "/a b""#,
        r#""-I/a b""#,
        r"-I'/a b'",
        r"-I '/a b'",
        r"-I/a\ b",
        "\t-I\r\n/a\" \"b\n",
        "\u{feff}-w \\\r\n -I\\\n'/a b'\\\n",
        "-isystem '/a b'",
        "-isystem'/a b'",
        "-iquote '/a b'",
        "-I/'a b'",
    ] {
        assert_eq!(
            parse(text).unwrap().include_directories,
            [b"/a b"],
            "{text}"
        );
    }
    let directories = |text| parse(text).unwrap().include_directories;
    assert_eq!(directories("-I/it's -I/'tis"), [b"/it's", b"/'tis"]);
    assert_eq!(directories("-Ic -iquote a -iquoteb"), [b"a", b"b", b"c"]);
    let latin1 = Options::parse(b"-I/caf\xe9", Stage::Build).unwrap();
    assert_eq!(latin1.include_directories, [b"/caf\xe9"]);
}

#[test]
fn macros_in_every_spelling() {
    for (text, definition) in [
        ("-DA", "A"),
        ("-D A=1", "A=1"),
        ("-D A=", "A="),
        ("-D A=-1", "A=-1"),
        ("-D XM2S(x)=#x", "XM2S(x)=#x"),
        ("-D C=DIG(0.03f)DIG(1)", "C=DIG(0.03f)DIG(1)"),
        (r#"-D T="unsigned int""#, "T=unsigned int"),
        (r#"-D "T=unsigned int""#, "T=unsigned int"),
        ("-D T='unsigned int'", "T=unsigned int"),
        (r#"-D S=\"text\""#, r#"S="text""#),
        (r#"-D S='"a b\n"'"#, r#"S="a b\n""#),
        (r#"-D "S=\"a b\n\"""#, r#"S="a b\n""#),
        ("-D C='x'", "C='x'"),
        (r"-D C='\x41'", r"C='\x41'"),
        (r"-D C={'\101','\0','\''}", r"C={'\101','\0','\''}"),
        ("-D C=' '", "C=' '"),
        (r"-D C=f('\n')", r"C=f('\n')"),
        ("-D A=$(id);`id`", "A=$(id);`id`"),
    ] {
        assert_eq!(
            parse(text).unwrap().macros,
            [Macro::Define(definition.into())],
            "{text}"
        );
    }
}

#[test]
fn implied_and_foreign_options() {
    let options = parse("-cl-fast-relaxed-math -cl-nv-verbose -O3 -cl-std=cl2.0").unwrap();
    assert!(options.math.finite_only && options.math.no_signed_zeros && options.math.mad);
    assert_eq!(options.ignored, ["-cl-nv-verbose", "-O3"]);
    assert_eq!(options.standard, Some(Standard::C20));
    let spaced = parse("-cl-nv-maxrregcount 32 -mllvm -load=a.so -w").unwrap();
    assert_eq!(
        spaced.ignored,
        ["-cl-nv-maxrregcount 32", "-mllvm -load=a.so"]
    );
    assert!(spaced.warnings_hidden);
}

#[test]
fn clangs_spellings_keep_their_meaning() {
    for (text, same) in [
        ("-x cl", ""),
        ("-x clc++", "-cl-std=CLC++"),
        ("-xclc++ -cl-std=CL2.0", "-cl-std=CLC++"),
        ("-cl-std=CLC++2021 -x clc++", "-cl-std=CLC++2021"),
        ("-std=CL1.2", "-cl-std=CL1.2"),
        ("-W", "-Wextra"),
        ("-fno-signed-zeros", "-cl-no-signed-zeros"),
        (
            "-cl-fast-relaxed-math -fno-finite-math-only",
            "-cl-unsafe-math-optimizations",
        ),
    ] {
        let mut options = parse(text).unwrap();
        options.text = same.into();
        assert_eq!(Ok(options), parse(same), "{text}");
    }
    let harmless = [
        "-cl-no-stdinc",
        "-mno-cumode",
        "-fno-fast-math",
        "-finclude-default-header",
    ];
    assert_eq!(parse(&harmless.join(" ")).unwrap().ignored, harmless);
    assert_eq!(parse("-x spir"), Err(OptionError::Language("spir".into())));
}

#[test]
fn only_listed_options_pass() {
    for word in [
        "-Xclang",
        "-load",
        "-fplugin=a.so",
        "-ffp-contract=maybe",
        "-o",
        "-MF",
        "@file",
        "-Wp,-MD,f",
        "a.cl",
    ] {
        assert_eq!(parse(word), Err(OptionError::Unknown(word.into())));
    }
    assert_eq!(
        parse("-D -load"),
        Err(OptionError::MacroName("-load".into()))
    );
    assert_eq!(parse("-I"), Err(OptionError::MissingValue("-I")));
    assert_eq!(parse("-I\"a"), Err(OptionError::OpenQuote('"')));
    assert_eq!(
        parse("-cl-std=CL9"),
        Err(OptionError::Standard("CL9".into()))
    );
    let long = " ".repeat(MAX_OPTIONS_BYTES + 1);
    assert_eq!(parse(&long), Err(OptionError::TooLong(long.len())));
}

#[test]
fn options_belong_to_stages() {
    let link = |text: &str| Options::parse(text.as_bytes(), Stage::Link);
    assert!(
        link("-create-library -enable-link-options")
            .unwrap()
            .create_library
    );
    assert_eq!(
        link("-enable-link-options"),
        Err(OptionError::LinkOptionsWithoutLibrary)
    );
    assert!(matches!(link("-DA"), Err(OptionError::WrongStage(..))));
    assert!(matches!(
        parse("-create-library"),
        Err(OptionError::WrongStage(..))
    ));
}

#[test]
fn random_options_give_only_harmless_values() {
    let pieces: Vec<&[u8]> =
        b"-D|-U|-I|-W|-include|-cl-std=|CL1.2|-w|-O2| | | |\"|'|\\|=|a|-|,|\xff|\n"
            .split(|byte| *byte == b'|')
            .collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut accepted = 0;
    for _ in 0..50_000 {
        let text: Vec<u8> = (0..random.usize(..8))
            .flat_map(|_| pieces[random.usize(..pieces.len())].to_vec())
            .collect();
        let Ok(options) = Options::parse(&text, Stage::Build) else {
            continue;
        };
        accepted += 1;
        for Macro::Define(name) | Macro::Undefine(name) in options.macros {
            assert!(name[0] != b'-', "{text:?}");
        }
        assert!(
            options
                .warnings
                .iter()
                .all(|name| !name.contains([',', ' '])),
            "{text:?}"
        );
    }
    assert!(accepted > 5000);
}

#[test]
fn any_quoted_directory_comes_back_unchanged() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..5000 {
        let alphabet = b" \t\n\"'\\=-a\xe9";
        let path: Vec<u8> = (0..random.usize(1..8))
            .map(|_| *random.choice(alphabet).unwrap())
            .collect();
        let escaped = path.iter().flat_map(|&byte| match byte {
            b'"' | b'\\' => vec![b'\\', byte],
            _ => vec![byte],
        });
        let text = [&b"-I \""[..], &escaped.collect::<Vec<_>>(), b"\""].concat();
        assert_eq!(
            Options::parse(&text, Stage::Build)
                .unwrap()
                .include_directories,
            [path]
        );
    }
}

fn program() -> Program {
    Program {
        kind: ProgramKind::Executable,
        options: b"-w".to_vec(),
        argument_info: true,
        kernels: Vec::new(),
        data: DataImage {
            size: 32,
            alignment: 8,
            bytes: vec![1; 16],
            relocations: vec![8],
        },
        global_variable_bytes: 16,
        bitcode: vec![7; 20],
    }
}

#[test]
fn every_cut_and_every_flipped_bit_is_refused() {
    let bytes = program().to_bytes();
    assert_eq!(Program::from_bytes(&bytes), Ok(program()));
    for length in 0..bytes.len() {
        assert!(Program::from_bytes(&bytes[..length]).is_err());
    }
    for bit in 0..bytes.len() * 8 {
        let mut damaged = bytes.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        assert!(Program::from_bytes(&damaged).is_err(), "bit {bit}");
    }
    let mut newer = bytes;
    newer[8] = 200;
    assert_eq!(Program::from_bytes(&newer), Err(BinaryError::Version(200)));
}

#[test]
fn random_contents_behind_a_right_checksum_stay_in_bounds() {
    let bytes = program().to_bytes();
    let covered = bytes.len() - blake3::OUT_LEN;
    let mut random = fastrand::Rng::with_seed(3);
    let mut refused = 0;
    for _ in 0..20_000 {
        let mut forged = bytes[..covered].to_vec();
        for _ in 0..random.usize(1..4) {
            forged[random.usize(20..covered)] = random.u8(..);
        }
        forged.extend(*blake3::hash(&forged).as_bytes());
        match Program::from_bytes(&forged) {
            Ok(Program { data, .. }) => {
                assert!(data.bytes.len() as u64 <= data.size);
                assert!(
                    data.relocations
                        .iter()
                        .all(|at| at + 8 <= data.bytes.len() as u64)
                );
            }
            Err(error) => {
                assert_eq!(error, BinaryError::Malformed);
                refused += 1;
            }
        }
    }
    assert!((1000..19_000).contains(&refused));
}
