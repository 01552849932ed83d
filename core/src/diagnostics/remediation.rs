//! Remediation steps by finding code. The portals' own names stay in Spanish.

use crate::model::finding::{Finding, finding};

pub(crate) fn find_remediation(cause: &Finding) -> Option<Finding> {
    let step = find_opening_remediation(cause)
        .or_else(|| find_local_remediation(&cause.code))
        .or_else(|| find_arca_remediation(&cause.code))
        .or_else(|| find_sunat_remediation(&cause.code))?;
    Some(Finding { severity: cause.severity, ..step })
}

/// SUNAT's finding with this code is about the field `series`.
fn find_opening_remediation(cause: &Finding) -> Option<Finding> {
    (cause.code == "series_not_open" && cause.field == "point_of_sale").then(|| finding!(
        "open_point_of_sale",
        "",
        "If this point of sale was used with Talonario before, `database` names the wrong journal: correct it, and open nothing. If another system used it, stop that system and run `talonario open-series` with the point of sale.",
        "Si este punto de venta ya se usó con Talonario, `database` indica el diario equivocado: corríjalo y no abra nada. Si lo usaba otro sistema, deténgalo y ejecute `talonario open-series` con el punto de venta.",
    ))
}

fn find_local_remediation(code: &str) -> Option<Finding> {
    Some(match code {
        "certificate_expired" | "certificate_expiring" | "cms.cert.expired" => finding!(
            "renew_certificate",
            "",
            "Get a new certificate and put it in the settings. ARCA: `talonario cert new`, then add the request to the same alias in «Administración de Certificados Digitales», or in WSASS for homologation. SUNAT: register the new one in SOL before it signs.",
            "Obtenga un certificado nuevo y póngalo en la configuración. ARCA: `talonario cert new` y agregue el pedido al mismo alias en «Administración de Certificados Digitales», o en WSASS para homologación. SUNAT: registre el nuevo en SOL antes de firmar con él.",
        ),
        "certificate_is_request" | "certificate_environment" | "cms.cert.untrusted" => finding!(
            "get_certificate",
            "",
            "Use a certificate of this environment. ARCA gives it for your request (CSR) in «Administración de Certificados Digitales» for production, and in WSASS, «Nuevo certificado», for homologation. SUNAT's production takes one that is registered in SOL.",
            "Use un certificado de este ambiente. ARCA lo entrega contra su pedido (CSR) en «Administración de Certificados Digitales» para producción, y en WSASS, «Nuevo certificado», para homologación. En producción, SUNAT exige uno registrado en SOL.",
        ),
        "key_missing" | "key_mismatch" => finding!(
            "find_key",
            "",
            "Run `talonario cert show` on the certificate and on your keys: the right one has the same key fingerprint. If it is lost, ask for a new certificate.",
            "Ejecute `talonario cert show` con el certificado y con sus claves: la correcta tiene la misma huella de clave. Si se perdió, pida otro certificado.",
        ),
        "password_missing" | "password_wrong" => finding!(
            "set_password",
            "",
            "Give certificate_password: the one that was chosen when the key or the .p12 was made, not the portal's.",
            "Indique certificate_password: la que se eligió al crear la clave o el .p12, no la del portal.",
        ),
        "clock_skew" | "certificate_not_yet_valid" | "cms.cert.invalid" => finding!(
            "set_clock",
            "",
            "Turn on automatic time (NTP) on this machine: vouchers take their date from it.",
            "Active la hora automática (NTP) en este equipo: los comprobantes toman su fecha de él.",
        ),
        "no_journal" => finding!(
            "create_journal",
            "",
            "Check the path or URL in `database`. If it is meant to be new, run `talonario db migrate`.",
            "Revise la ruta o URL de `database`. Si debe ser nueva, ejecute `talonario db migrate`.",
        ),
        "keyring_key_missing" | "keyring_mismatch" => finding!(
            "restore_keyring",
            "",
            "Give every process the same keyring. If it is lost, run `talonario ticket reset`: no sale is lost with it.",
            "Use el mismo llavero en todos los procesos. Si se perdió, ejecute `talonario ticket reset`: no se pierde ninguna venta.",
        ),
        "untrusted_server" => finding!(
            "trust_root",
            "",
            "If a proxy or an antivirus of yours inspects TLS, export its root certificate and name it in ca_certificate. Otherwise do not trust this network.",
            "Si un proxy o antivirus propio inspecciona TLS, exporte su certificado raíz e indíquelo en ca_certificate. Si no, no confíe en esta red.",
        ),
        "unreachable" => finding!(
            "check_network",
            "",
            "Check DNS, the firewall and base_url. For the sandbox, start `talonario sandbox`.",
            "Revise el DNS, el firewall y base_url. Para el sandbox, inicie `talonario sandbox`.",
        ),
        "outage" | "no_answer" | "wsaa.unavailable" | "wsn.unavailable" | "0100" | "0109" | "0130"
        | "0200" => finding!(
            "try_later",
            "",
            "The authority is failing: try again later. Sales queue meanwhile.",
            "El organismo está fallando: intente más tarde. Mientras tanto, las ventas quedan en cola.",
        ),
        _ => return None,
    })
}

fn find_arca_remediation(code: &str) -> Option<Finding> {
    Some(match code {
        "coe.alreadyAuthenticated" | "login_lost" | "login_held_off" => finding!(
            "recover_ticket",
            "",
            "Wait 2 minutes, or 10 in homologation, and run `talonario ticket reset`. If another system uses this certificate, give each its own, or take its ticket with `talonario ticket import`.",
            "Espere 2 minutos, o 10 en homologación, y ejecute `talonario ticket reset`. Si otro sistema usa este certificado, dé a cada uno el suyo, o tome su ticket con `talonario ticket import`.",
        ),
        "coe.notAuthorized" | "wsn.notFound" => finding!(
            "link_service",
            "",
            "In production: «Administrador de Relaciones de Clave Fiscal», «Nueva Relación», choose the service under WebServices (wsfe is «Facturación Electrónica»), and the certificate's alias as the representative. In homologation: WSASS, «Crear autorización a servicio».",
            "En producción: «Administrador de Relaciones de Clave Fiscal», «Nueva Relación», elija el servicio en WebServices (wsfe es «Facturación Electrónica») y el alias del certificado como representante. En homologación: WSASS, «Crear autorización a servicio».",
        ),
        "not_delegated" => finding!(
            "delegate_service",
            "",
            "Check tax_id. If the certificate is someone else's, the taxpayer delegates the service to that CUIT in «Administrador de Relaciones de Clave Fiscal», «Nueva Relación», and its holder accepts and links it to the alias; in homologation, WSASS takes the represented CUIT. Then run `talonario ticket reset`.",
            "Revise tax_id. Si el certificado es de un tercero, el contribuyente le delega el servicio en «Administrador de Relaciones de Clave Fiscal», «Nueva Relación», y el tercero lo acepta y lo asocia al alias; en homologación, WSASS pide la CUIT representada. Luego ejecute `talonario ticket reset`.",
        ),
        "point_of_sale_missing" | "point_of_sale_kind" | "point_of_sale_closed" => finding!(
            "add_point_of_sale",
            "",
            "In «Administración de puntos de venta y domicilios», «A/B/M de puntos de venta», add one whose system is for web services: for wsfe, «RECE para aplicativo y web services», or «Factura Electrónica - Monotributo - Web Services». Those of «Comprobantes en línea» do not serve.",
            "En «Administración de puntos de venta y domicilios», «A/B/M de puntos de venta», agregue uno cuyo sistema sea de web services: para wsfe, «RECE para aplicativo y web services» o «Factura Electrónica - Monotributo - Web Services». Los de «Comprobantes en línea» no sirven.",
        ),
        "caea_point_of_sale" => finding!(
            "add_caea_point_of_sale",
            "",
            "In «Administración de puntos de venta y domicilios», add one whose system is CAEA, at the address of an ordinary one, and name it as the contingency point of sale.",
            "En «Administración de puntos de venta y domicilios», agregue uno cuyo sistema sea CAEA, en el domicilio de uno común, e indíquelo como punto de venta de contingencia.",
        ),
        _ => return None,
    })
}

fn find_sunat_remediation(code: &str) -> Option<Finding> {
    Some(match code {
        "0101" | "0102" | "0103" | "0104" | "0105" | "0106" | "0110" | "0113" => finding!(
            "check_sol_user",
            "",
            "Check sol_user and sol_password by signing in to SOL with them. A new user may take a day to work. Beta takes MODDATOS for both.",
            "Compruebe sol_user y sol_password ingresando con ellos a SOL. Un usuario nuevo puede tardar un día en funcionar. En beta, ambos son MODDATOS.",
        ),
        "0111" | "0112" => finding!(
            "grant_profile",
            "",
            "In SOL, «Administración de Usuarios Secundarios», create a secondary user and assign it the programs under «Comprobantes de pago», «SEE - Del Contribuyente y Envío de Documentos». It may take a day to work.",
            "En SOL, «Administración de Usuarios Secundarios», cree un usuario secundario y asígnele los programas de «Comprobantes de pago», «SEE - Del Contribuyente y Envío de Documentos». Puede tardar un día en funcionar.",
        ),
        "0154" | "1078" => finding!(
            "check_sender",
            "",
            "Check that the user belongs to this RUC. A taxpayer who is bound to an OSE sets ose_url, with the OSE's user.",
            "Verifique que el usuario sea de este RUC. Un contribuyente obligado a usar un OSE debe indicar ose_url, con el usuario del OSE.",
        ),
        "certificate_holder" | "2325" | "2326" => finding!(
            "register_certificate",
            "",
            "Use a certificate that was issued to this RUC, or to its provider (PSE), and that is registered in SOL.",
            "Use un certificado emitido para este RUC, o para su proveedor (PSE), y registrado en SOL.",
        ),
        "consulta_login" => finding!(
            "check_client",
            "",
            "client_id and client_secret are made in SOL for Consulta Integrada; they are not the SOL password, nor those for despatch guides.",
            "client_id y client_secret se generan en SOL para la Consulta Integrada; no son la clave SOL ni las credenciales de las guías de remisión.",
        ),
        "series_not_open" | "series_paused" | "series_closed" => finding!(
            "open_series",
            "",
            "Find the series' last number in SOL or on paper, and give the next one to `talonario open-series`.",
            "Busque el último número de la serie en SOL o en papel, e indique el siguiente a `talonario open-series`.",
        ),
        _ => return None,
    })
}
