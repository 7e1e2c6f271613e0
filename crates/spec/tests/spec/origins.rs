use proofrun_spec::{Config, Deployed, Origins, SourceFile, is_production_name};
use proptest::prelude::*;

fn contains(pattern: &str, url: &str) -> bool {
    Origins::try_from(vec![pattern.to_owned()]).unwrap().contains(&url.parse().unwrap())
}

#[test]
fn an_origin_is_its_scheme_host_and_port_and_a_star_stays_within_a_label() {
    for (pattern, url, expected) in [
        ("https://A.example/", "https://a.example./path", true),
        ("https://a.example", "http://a.example", false),
        ("https://a.example", "https://a.example:8443", false),
        ("https://a.example", "https://a.example.evil.example", false),
        ("https://a.example", "https://a.example@evil.example", false),
        ("a.example", "https://a.example:8443", true),
        ("a.example", "http://a.example", false),
        ("a.example:443", "https://a.example:8443", false),
        ("localhost:3000", "http://localhost:3000", true),
        ("http://[::1]:3000", "http://[::1]:3000", true),
        ("shop-*-acme.vercel.app", "https://shop-1a2b-acme.vercel.app", true),
        ("shop-*-acme.vercel.app", "https://shop-1.evil-acme.vercel.app", false),
        ("*.a.example", "https://a.example", false),
    ] {
        assert_eq!(contains(pattern, url), expected, "{pattern} {url}");
    }
    for pattern in
        ["", "*", "*.com", "a.*", "https://a.example/path", "ada@a.example", "ftp://a.example"]
    {
        assert!(Origins::try_from(vec![pattern.to_owned()]).is_err(), "{pattern}");
    }
}

#[test]
fn production_is_a_word_of_the_name() {
    assert!(
        ["Production", "eu-prod", "prod_2", "prod2", "euProd", "Live site"]
            .into_iter()
            .all(is_production_name)
    );
    assert!(
        !["product", "preprod", "delivery", "reproduction"].into_iter().any(is_production_name)
    );
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_branch_leads_a_template_to_another_host(branch in "([a-z@:/.#?\\\\%é]|evil\\.example){1,12}") {
        let config = b"environments: { preview: { url: 'https://pr-{{branch}}.a.example/' } }";
        let settings = Config::parse(SourceFile::new("proofrun.yml", config)).preview();
        let url = settings.templated_url(&Deployed { branch: Some(&branch), ..Deployed::default() }).unwrap().unwrap();
        prop_assert!(contains("https://pr-*.a.example", url.as_str()), "{}", url);
    }
}
